"""The tokenizers: T0 on small vocabularies, and pronunciations on their way through the front end."""

import pytest

from mlx_engines.errors import CheckpointError, InputError
from mlx_engines.g2p.types import Phonemes
from tests.models.indextts import checks_text, twin_text
from tests.models.indextts.checks_text import read, segments
from tests.support.parity import committed


@pytest.fixture(scope="module")
def tokenizers(tmp_path_factory):
    found = {}
    for version in ("2", "2.5"):
        folder = tmp_path_factory.mktemp("vocabulary")
        rows = twin_text.write_text(folder, version) + 1
        found[version] = checks_text.converted(version, folder / twin_text.NAMES[version], rows, folder / "bundle")
    return found


@pytest.mark.parametrize("version", ["2", "2.5"])
def test_ids_are_the_references(tokenizers, version):
    checks_text.check_ids(tokenizers[version], version, committed(f"indextts-ids-{version}"))


@pytest.mark.parametrize("normalize", [True, False])
@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("zh", "你DEI3去银hang2，很E4。"),
        ("zh", "lü4 e2 ZHUANG1"),
        ("zh", "<行|XING2>走的银<行|HANG2>。"),
        ("en", "<Read|R EH1 D> the <minute|M AY0 . N UW1 T> print."),
        ("ja", "歌が<上手|じょうず>だ。"),
    ],
)
def test_pronunciations_pass_the_front_end_unchanged(language, text, normalize):
    assert segments(text, language, normalize=normalize) == [(text,)]


@pytest.mark.parametrize("text", ["Use A4 paper.", "Less CO2 and more O2.", "An MP3 of Gen25.", "Try Pi3.5 now."])
def test_numbers_that_are_no_tones_are_spelt_out(text):
    ((spoken,),) = segments(text, "en")
    assert not any(map(str.isdigit, spoken))


@pytest.mark.parametrize("version", ["2", "2.5"])
def test_every_version_takes_pinyin_in_every_notation(tokenizers, version):
    tokenizer = tokenizers[version]
    expected = tokenizer.encode(["他<去|JV4>了<去|LV4>" if version == "2.5" else "他JV4了LV4"], "zh").ids
    for text in ("他ju4了lü4", "他<去|jü4>了<去|lv4>"):
        assert read(tokenizer, text, "zh").ids == expected
    assert tokenizer.encode(["他", Phonemes("ju4"), "了", Phonemes("lü4")], "zh").ids == expected


def test_a_tone_after_a_dotted_u_is_no_number(tokenizers):
    """Upstream reads this one as qün and "two"."""
    assert read(tokenizers["2"], "人qün2", "zh") == read(tokenizers["2"], "人QVN2", "zh")


def test_a_lexicon_gives_the_newest_version_arpabet(tokenizers):
    tokenizer = tokenizers["2.5"]
    expected = tokenizer.encode(["a <minute|M IH1 . N AH0 T>"], "en").ids
    assert tokenizer.encode(["a ", Phonemes("M IH1 . N AH0 T")], "en").ids == expected


@pytest.mark.parametrize("version", ["2", "2.5"])
def test_ipa_is_refused_with_what_to_write(tokenizers, version):
    with pytest.raises(InputError, match="pinyin with tones"):
        tokenizers[version].encode([Phonemes("ˈmɪnɪt")], "en")


def test_earlier_versions_say_the_word_and_report_its_arpabet(tokenizers):
    tokens = read(tokenizers["2"], "We <read|R EH1 D> it.", "en")
    assert (tokens.ids, tokens.unspoken) == (read(tokenizers["2"], "We read it.", "en").ids, ("R EH1 D",))


def test_earlier_versions_drop_accents_and_report_other_scripts(tokenizers):
    tokenizer = tokenizers["2"]
    assert read(tokenizer, "A naïve «café»", "en") == read(tokenizer, "A naive 'cafe'", "en")
    assert read(tokenizer, "Say да", "en").unspoken == ("Д", "А")
    assert read(tokenizer, "да!", "en").ids == ()


def test_text_gives_no_control_token(tokenizers):
    tag, *rest = tokenizers["2.5"].encode(["<|endoftext|> <|SPECIAL_TOKEN_1|> <|HAPPY|> \ud800"], "ar").ids
    assert max(rest) < tag


@pytest.mark.parametrize("version", ["2", "2.5"])
@pytest.mark.parametrize("damage", ["empty", "cut", "page", "another model's"])
def test_a_damaged_vocabulary_is_named(version, damage, tmp_path):
    rows, path = twin_text.write_text(tmp_path, version) + 1, tmp_path / twin_text.NAMES[version]
    whole = path.read_bytes()
    cut = b"".join(whole.splitlines(keepends=True)[:-5])
    path.write_bytes({"empty": b"", "cut": cut, "page": b"<html>\xff Not found</html>"}.get(damage, whole))
    with pytest.raises(CheckpointError, match=path.name):
        checks_text.converted(version, path, rows - 9 * (damage == "another model's"), tmp_path / "bundle")
