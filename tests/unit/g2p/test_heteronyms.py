"""English heteronyms: the choice of a reading, and its way into each engine's symbols."""

import re
from collections import defaultdict
from pathlib import Path

import pytest

import mlx_engines
from mlx_engines.g2p.dictionaries import CMUDICT
from mlx_engines.g2p.languages import espeak
from mlx_engines.g2p.languages.heteronyms.notations import arpabet
from mlx_engines.g2p.languages.heteronyms.reading import find, with_phonemes
from mlx_engines.g2p.languages.heteronyms.words import ENTRIES
from mlx_engines.g2p.models.piper import PiperTokenizer
from mlx_engines.g2p.types import Phonemes
from tests.unit.g2p.magpie.cases import tokenizer as magpie


def labelled(name):
    lines = (Path(__file__).parent / "data" / name).read_text(encoding="utf-8").splitlines()
    return [line.split("\t") for line in lines if not line.startswith("#")]


def through_piper(*parts, voice="en-us", normalize=True):
    symbols = {chr(code): [code] for code in [*range(0x20, 0x400), ord("ᵻ")]}
    config = {"phoneme_id_map": symbols, "phoneme_type": "espeak", "espeak_voice": voice, "vowel_clusters": []}
    tokenizer = PiperTokenizer(config)
    return tokenizer.encode(tokenizer.adapt(parts, "en") if normalize else parts, "en").phonemes


def held_out_misses(**options):
    cases = labelled("heteronyms-held-out.tsv")
    assert len(cases) == 100
    return [text for sounds, text in cases if not re.search(sounds, through_piper(text.replace("*", ""), **options))]


def test_nine_in_ten_held_out_sentences_are_right():
    assert len(held_out_misses()) <= 10
    assert len(held_out_misses(normalize=False)) > 10


@pytest.mark.parametrize(("reading", "text"), labelled("heteronyms.tsv"))
def test_the_context_chooses_the_reading(reading, text):
    before, word, after = text.split("*")
    (found,) = (own for own in find([before + word + after])[0] if own.start == len(before))
    assert found.sounds == ENTRIES[word.lower()].readings[int(reading) - 1]


def test_readings_are_cmudicts():
    """Apart from these, of which it lacks a reading or differs in one sound."""
    known = defaultdict(set)
    for line in (CMUDICT.folder() / "cmudict.dict").read_text(encoding="utf-8").splitlines():
        word, phones = line.partition(" #")[0].split(" ", 1)
        known[word.partition("(")[0]].add(re.sub("[02]", "", phones))
    own = {
        word
        for word, entry in ENTRIES.items()
        if not entry.has_s and not {re.sub("[02]", "", arpabet(sounds)) for sounds in entry.readings} <= known[word]
    }
    lacking = {"absent", "house", "initiate", "invite", "mouth", "overthrow", "recount", "row", "transplant", "used"}
    assert own == lacking | {"conduct", "present", "refuse"}


@pytest.mark.parametrize(
    ("voice", "text", "wrong", "right"),
    [
        ("en-us", "The old pipes were made of lead.", "lˈiːd", "lˈɛd"),
        ("en-us", "Of the 12 in a row, one is a lead-lined box", "lˈiːd", "lˈɛd"),
        ("en-us", "They decrease it, then the bass swims off!", "dˈiːkɹiːs|bˈeɪs", "dɪkɹˈiːs|bˈæs"),
        ("en", "Please close the window.", "klˈəʊs", "klˈəʊz"),
        ("en", "The actors took a bow.", "bˈəʊ", "bˈaʊ"),
        ("en", "There is a tear in my sleeve.", "tˈiəɹ", "tˈeəɹ"),
        ("en", "After his discharge he left.", "dɪstʃˈɑːdʒ", "dˈɪstʃɑːdʒ"),
    ],
)
def test_piper_changes_only_the_heteronym_and_keeps_its_accent(voice, text, wrong, right):
    expected = plain = through_piper(text, voice=voice, normalize=False)
    assert plain == espeak.phonemize(text, voice)[0].strip()
    for old, new in zip(wrong.split("|"), right.split("|"), strict=True):
        assert old in plain
        expected = expected.replace(old, new)
    assert through_piper(text, voice=voice) == expected


def test_piper_keeps_a_right_reading_and_other_languages():
    for voice, text in (("en", "I read the record of the estimate every day."), ("de", "Er took a bow.")):
        assert through_piper(text, voice=voice) == through_piper(text, voice=voice, normalize=False)


def test_given_phonemes_are_context_and_stay():
    parts = [Phonemes("ʃɪvˈɔːn"), " read it, ", Phonemes("tˈuː"), ", and took a bow."]
    assert re.fullmatch("ʃɪvˈɔːn ɹˈɛd .*tˈuː, .* bˈaʊ.", through_piper(*parts))
    assert list(with_phonemes(parts, arpabet))[:4] == [parts[0], " ", Phonemes("R EH1 D"), " it, "]


def test_normalize_and_the_lexicon_decide(piper):
    def said(**options):
        return mlx_engines.phonemize("We caught a bass.", "piper", **options)[0].phonemes

    assert re.search("bˈ[aæ]s", said())
    assert "bˈeɪs" in said(normalize=False)
    assert "bˈeɪs" in said(lexicon={"bass": "base"})


@pytest.mark.parametrize("release", ["v2602", "v2607"])
def test_magpie_gets_phonemes_in_english_alone(release):
    tokenizer, text = magpie(release), ["He read it"]
    before, after = (tokenizer.encode(parts, "en").phonemes for parts in (text, tokenizer.adapt(text, "en")))
    assert after == before.replace("READ", "ˈɹɛd") != before
    assert tokenizer.adapt(text, "de") == tuple(text)
