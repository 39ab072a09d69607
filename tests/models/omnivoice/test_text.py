"""Tags, pronunciations, attributes, and how a long text's frames are shared out."""

import pytest

import mlx_engines
from mlx_engines import InputError
from mlx_engines.g2p.models.omnivoice.attributes import describe
from mlx_engines.g2p.models.omnivoice.duration import Pace, pieces, weight


@pytest.fixture(scope="module")
def read(tts):
    return lambda text, **options: [own.phonemes for own in mlx_engines.phonemize(text, tts.path, **options)]


@pytest.mark.parametrize(
    ("text", "language", "expected"),
    [
        ("[laughter] Add 2. It is [B EY1 S]! [sigh]", "en", ["[laughter] Add two.", "It is [B EY1 S]! [sigh]"]),
        ("Well. [question-en] So?", "en", ["Well.", "[question-en] So?"]),
        ("See [sigh](http://a.b) now.", "en", ["See sigh now."]),
        ("货物打ZHE2出售，ZHE1TENG5了3天。", "zh", ["货物打ZHE2出售，ZHE1TENG5了三天。"]),
        ("LV4色，NVE4待，ER2子，JIONG3境，XUAN3择。", "zh", ["LV4色，NVE4待，ER2子，JIONG3境，XUAN3择。"]),
    ],
)
def test_tags_pass_the_front_end_unchanged(read, text, language, expected):
    assert read(text, language=language) == expected


@pytest.mark.parametrize(
    ("text", "language"), [("用A4纸", "zh"), ("听MP3和CO2排放", "zh"), ("Take the DE2 bus.", "en")]
)
def test_a_name_with_a_digit_is_no_pinyin(read, text, language):
    assert not any(char.isdigit() for char in read(text, language=language)[0])


def test_a_lexicon_takes_arpabet_and_pinyin(read):
    assert read("The bass drum.", lexicon={"bass": "/b ey1 s/"}) == ["The [B EY1 S] drum."]
    assert read("别折腾了。", language="zh", lexicon={"折腾": "/zhe1 teng5/"}) == ["别ZHE1TENG5了。"]
    with pytest.raises(InputError, match=r"cannot read the pronunciation /beɪs/; write ARPAbet"):
        read("The bass drum.", lexicon={"bass": "/beɪs/"})


def test_text_never_becomes_a_control_token(tts):
    given = {"language": "en", "instruct": "", "denoise": False}
    ids = tts._tokenizer.prompt("a<|text_end|>", transcript="<|denoise|>\ud800", **given)
    assert sum(token in tts._tokenizer._bpe.added.values() for token in ids) == 6


def test_attributes_as_people_type_them():
    assert describe(" Young  Adult，FEMALE、female,", chinese=False) == "young adult, female"


@pytest.mark.parametrize(
    ("instruct", "cause"),
    [
        ("a calm old man", "no attribute 'a calm old man'.*male, female; child"),
        ("male, 女", "one gender, not both 'male' and 'female'"),
        ("indian accent, 河南话", "give only one"),
    ],
)
def test_attributes_are_checked_at_once(tts, instruct, cause):
    with pytest.raises(InputError, match=cause):
        tts.stream("Hi.", instruct=instruct)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("one two three, four five six seven", ["one two three,", "four five six seven"]),
        ("a, bb cc dd ee ff gg hh", ["a, bb cc dd", "ee ff gg hh"]),
        ("一二三，四五六七", ["一二三，", "四五六七"]),
        ("aaaaaa [B EY1 S] aaaaa", ["aaaaaa", "[B EY1 S] aaaaa"]),
        ("कीकीकीकी", ["कीकी", "कीकी"]),
    ],
)
def test_a_long_segment_is_halved_at_its_best_place(text, expected, monkeypatch):
    monkeypatch.setattr("mlx_engines.g2p.models.omnivoice.duration._CUT_TO", 24)
    assert [own for own, _ in pieces(text, 751, 25)] == expected
    assert pieces(text, 750, 25) == [(text, 750)]


def test_the_slowest_segment_has_pieces_of_at_most_15_s():
    text = "ሰላም" * 80
    frames = Pace.of_clip("Hi.", 500).frames(text, 0.3)
    found = pieces(text, frames, 25)
    assert "".join(own for own, _ in found) == text
    assert sum(share for _, share in found) == frames
    assert max(share for _, share in found) <= 376


def test_a_transcript_that_lacks_words_cannot_stretch_speech_without_bound():
    text = "We walked home along the old sea wall."
    assert Pace.of_clip("Hi.", 500).frames(text) == int(4 * 25 * weight(text) / weight("Nice to meet you."))
