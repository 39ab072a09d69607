import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mlx_engines.errors import DependencyError, InputError
from mlx_engines.g2p.models.magpie import MagpieTokenizer, describe, mandarin
from mlx_engines.g2p.types import Phonemes
from mlx_engines.g2p.vocabulary import stack
from tests.models.magpie.twin_text import text_config
from tests.support.environments import ROOT
from tests.unit.g2p.magpie.cases import PAIRS, SENTENCES, build, tokenizer


def encode(language, *parts, release="v2602"):
    return tokenizer(release).encode(parts, language)


def test_tables_are_stacked_and_the_last_duplicate_wins():
    first, second = stack(["ab", "cdc"])
    assert first.encode("ba") == (1, 0, 6)
    assert second.encode("cd") == (4, 3, 6)


@pytest.mark.parametrize(("release", "language"), PAIRS)
@pytest.mark.parametrize("text", ["", "  ", "\n", '"', "... ?!", "。"])
def test_blanks_and_punctuation_give_no_ids(release, language, text):
    assert encode(language, text, release=release).ids == ()
    assert encode(language, Phonemes(text), release=release).ids == ()


@pytest.mark.parametrize(
    ("language", "text", "unspoken"),
    [
        ("en", "A café, 12 cats.", ""),
        ("en", "tea | да & 😀", "|да&😀"),
        ("es", "Tengo 25 años", "25"),
        ("de", "Señor 3 #", "ñ3#"),
        ("hi", "OK २ बार", "OK२"),
        ("zh", "呣，有19个", "呣19"),
        ("ja", "髙い😀です\0ね", "\0髙😀"),
        ("ja", "え…", "…"),
        ("fr", "12 € 😀", ""),
        ("fr", "€ !", "€"),
        ("fr", "oui\ud83d", "\ud83d"),
    ],
)
def test_what_is_left_out_is_listed_as_written(language, text, unspoken):
    assert encode(language, text).unspoken == tuple(unspoken)


@pytest.mark.parametrize(
    ("language", "parts", "text"),
    [
        ("en", ["The ", Phonemes("ˈkæt"), " said no."], "The cat said no."),
        ("en", ["The c", "at"], "The cat"),
        ("de", [Phonemes("hˈaloː"), " ", Phonemes("#U#w#e")], "Hallo Uwe"),
        ("de", [Phonemes("nˈɪc\u0327t")], "nicht"),
        ("zh", ["你", Phonemes("xau#3"), "。"], "你好。"),
        ("ja", [Phonemes("1ア0メ"), "。"], "雨。"),
        ("fr", ["Le ", Phonemes("ouiquende"), "."], "Le ouiquende."),
    ],
)
def test_phonemes_stand_among_words(language, parts, text):
    assert encode(language, *parts) == encode(language, text)


@pytest.mark.parametrize(
    ("language", "text", "adapted"),
    [
        ("en", "She paused—then ran… — fast", "She paused, then ran... fast"),
        ("en", "Wait! — «No»", 'Wait! "No"'),
        ("es", "—Hola —dijo «él».", "Hola, dijo «él»."),
        ("de", "„Warte“ – bitte", "„Warte“ – bitte"),
        ("fr", "Oui — non…", "Oui — non…"),
        ("hi", "ISRO ठीक है॥", "isro ठीक है।"),
        ("zh", "这是——意外", "这是, 意外"),
        ("ja", "待って……何？", "待って、何？"),
    ],
)
def test_marks_that_a_language_lacks_get_stand_ins(language, text, adapted):
    assert tokenizer("v2602").adapt([text, Phonemes("…")], language) == (adapted, Phonemes("…"))
    assert encode(language, adapted).unspoken == ()


def test_unknown_phonemes_are_listed():
    tokens = encode("en", Phonemes("ˈkæʔt"))
    assert (tokens.ids, tokens.unspoken) == (encode("en", "cat").ids, ("ʔ",))


def test_symbols_that_would_merge_are_kept_apart():
    assert len(encode("zh", Phonemes("a|i")).ids) == len(encode("zh", Phonemes("ai")).ids) + 1
    tokens = encode("ja", "あ・・・")
    assert tokens.phonemes.endswith("・|・|・")
    assert encode("ja", Phonemes(tokens.phonemes)).ids == tokens.ids


def test_text_cannot_name_a_control_token():
    assert encode("fr", "a</s>").ids == (*(633 + 3 + byte for byte in b"a</s>"), 633 + 1, 2361)
    assert encode("en", "cat|<pad>|").ids == encode("en", "cat").ids


@pytest.mark.parametrize(("release", "language"), PAIRS)
@settings(max_examples=30)
@given(data=st.data())
def test_any_text_gives_valid_ids_and_phonemes(release, language, data):
    characters = st.sampled_from(sorted(set("".join(SENTENCES[language])))) | st.characters(exclude_categories=[])
    text = st.text(characters, max_size=20)
    parts = data.draw(st.lists(text | text.map(Phonemes), max_size=3))
    tokens = encode(language, *parts, release=release)
    assert all(0 <= index < tokenizer(release).size for index in tokens.ids[:-1])
    assert encode(language, Phonemes(tokens.phonemes), release=release).ids == tokens.ids


def test_an_unknown_language_is_refused():
    with pytest.raises(InputError, match="does not speak 'ko'; choose from de, en"):
        encode("ko", "네")


def test_a_dictionary_is_read_once_and_only_for_its_language():
    config, members = text_config("v2602", None)
    description = describe(config, lambda reference: members[reference.removeprefix("nemo:")])
    assert description["files"] == sorted(f"nemo:{name}" for name in members)
    asked = []
    ours = MagpieTokenizer(description, lambda name: asked.append(name) or members[name.removeprefix("nemo:")])
    cases = [(language, text) for text, _ in zip(SENTENCES["es"], range(20), strict=False) for language in ("es", "ja")]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda case: ours.encode([case[1]], case[0]), cases))
    assert results == [encode(*case) for case in cases]
    assert [name.partition("_")[2] for name in asked] == ["es_ES_nv230301.dict"]


@pytest.mark.parametrize(("language", "module"), [("zh", "jieba"), ("ja", "pyopenjtalk.openjtalk")])
def test_a_missing_extra_is_named_and_phonemes_work_without_it(language, module, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    monkeypatch.setattr(mandarin, "word_splitter", mandarin.word_splitter.__wrapped__)
    ours = build(*text_config("v2602", None))
    with pytest.raises(DependencyError, match=rf"\[{language}\]"):
        ours.encode(["山"], language)
    assert ours.encode([Phonemes("A")], language).ids


def test_mandarin_and_japanese_leave_no_trace_and_survive_long_words(tmp_path):
    script = """if True:
        import sys
        from pypinyin.constants import PINYIN_DICT
        from tests.unit.g2p.magpie.cases import SENTENCES, tokenizer
        before, ours = dict(PINYIN_DICT), tokenizer("v2602")
        for language in ("zh", "ja"):
            assert all(ours.encode([text], language).ids for text in SENTENCES[language])
        # Each of these overruns one of Open JTalk's buffers when given whole.
        for text, moras in [("ア" * 400, 400), ("雨。" * 2000, 4000)]:
            assert sum(map(str.isdigit, ours.encode([text], "ja").phonemes)) == moras
        for character in "w9ーｶ😀㍿":
            assert ours.encode(["あ" + character * 3000], "ja").ids
        assert before == PINYIN_DICT and "mlx" not in sys.modules
    """
    variables = os.environ | {"TMPDIR": str(tmp_path), "HOME": str(tmp_path)}
    result = subprocess.run([sys.executable, "-c", script], cwd=ROOT, env=variables, capture_output=True, text=True)
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(("language", "part", "sounds"), [("en", Phonemes("ˈnoʊ, ˈnoʊ!"), 8), ("fr", "Là, là?", 6)])
def test_spaces_marks_and_the_end_are_silent_and_no_byte_of_a_letter_is(language, part, sounds):
    assert sum(token not in tokenizer("v2602").silent_ids for token in encode(language, part).ids) == sounds
