"""Our phonemes beside misaki's, and what the tokenizer does where misaki has no answer."""

import json
import re

import pytest

import mlx_engines
from mlx_engines.g2p.models.kokoro.tokenizer import KokoroTokenizer
from mlx_engines.g2p.types import Phonemes
from tests.models.kokoro import cases, checks, twin
from tests.unit.g2p.test_heteronyms import labelled

MISAKI = json.loads(cases.PHONEMES.read_text("utf-8"))
TOKENIZER = KokoroTokenizer(twin.VOCABULARY)


@pytest.fixture(scope="module")
def phonemes(kokoro_twin):
    bundle = mlx_engines.fetch_model(kokoro_twin(), quantize="fp32")
    return lambda text, **options: " ".join(own.phonemes for own in mlx_engines.phonemize(text, bundle, **options))


@pytest.mark.parametrize("language", MISAKI)
def test_words_equal_misakis(phonemes, language):
    ours = [phonemes(sentence, language=language) for sentence in cases.sentences()[language]]
    theirs = [" ".join("".join(filter(twin.VOCABULARY.get, own)).split()) for own in MISAKI[language]]
    share = checks.agreement(ours, theirs)
    print(f"{language}: {share:.1%} of {len(' '.join(theirs).split())} words in {len(theirs)} sentences")
    assert share >= (0.97 if language in ("en-US", "en-GB", "ja") else 1)


def test_there_are_200_english_sentences_and_the_accents_differ():
    assert len(MISAKI["en-US"]) == len(set(cases.sentences()["en-US"])) == 200
    assert checks.agreement(MISAKI["en-US"], MISAKI["en-GB"]) < 0.6


def test_a_voice_brings_its_language_and_a_language_overrides_it(phonemes):
    text, heard = cases.sentences()["en-US"][0], {language: own[0] for language, own in MISAKI.items()}
    assert phonemes(text) == phonemes(text, voice="bf_emma", language="en-US") == heard["en-US"]
    assert phonemes(text, voice="bf_emma") == phonemes(text, voice="bf_emma", language="en") == heard["en-GB"]
    assert phonemes(text, voice="af_sky+bf_emma(3)") == heard["en-GB"]
    assert phonemes(cases.sentences()["es"][0], voice="ef_dora") == heard["es"]


@pytest.mark.parametrize("language", MISAKI)
def test_phonemes_encode_to_the_same_ids_again(language):
    tokens = TOKENIZER.encode([cases.sentences()[language][1]], language)
    assert TOKENIZER.encode([Phonemes(tokens.phonemes)], language) == tokens
    assert tokens.ids[0] == tokens.ids[-1] == 0


def test_a_lexicons_word_decides_the_article_before_it(phonemes):
    assert phonemes("the Qux", lexicon={"Qux": "/ˈʌks/"}) == "ði ˈʌks"
    assert phonemes("the Qux", lexicon={"Qux": "/gˈʌks/"}) == "ðə ɡˈʌks"


@pytest.mark.parametrize(
    ("typed", "clean"),
    [
        ("She didn’t say “no”.", 'She didn\'t say "no".'),
        ("Wait -- now.", "Wait — now."),
        ("Wait - now.", "Wait — now."),
        ("A cafe\u0301.", "A café."),
        ("One\u00a0 \ttwo", "One two"),
    ],
)
def test_text_as_it_is_typed(phonemes, typed, clean):
    assert phonemes(typed) == phonemes(clean)


def test_nine_in_ten_held_out_heteronyms_are_right(phonemes):
    def plain(ipa):
        """The labels are in eSpeak's notation."""
        spelt = ipa.translate(str.maketrans({"A": "eɪ", "I": "aɪ", "O": "oʊ", "W": "aʊ", "ʤ": "dʒ", "ː": ""}))
        return spelt.replace("ɜɹ", "ɜ").replace("T", "t").replace("ᵊ", "ə")

    labels = [(plain(sounds), text.replace("*", "")) for sounds, text in labelled("heteronyms-held-out.tsv")]
    misses = [text for sounds, text in labels if not re.search(sounds, plain(phonemes(text)))]
    print(*misses, sep="\n")
    assert len(misses) <= 10


def test_ligatures_and_wide_letters_are_letters():
    assert TOKENIZER.encode(["ﬁne ｄａｙ"], "en-US") == TOKENIZER.encode(["fine day"], "en-US")


def test_a_closing_single_quote_is_kept_and_a_possessive_is_none():
    assert TOKENIZER.encode(["You see?'"], "en-US").phonemes.endswith("?”")
    assert "”" not in TOKENIZER.encode(["the dogs' bowls"], "en-US").phonemes


def test_capitals_are_initials_or_emphasis():
    def phonemes(text):
        return TOKENIZER.encode([text], "en-US").phonemes

    assert phonemes("the US").endswith("jˌuˈɛs")
    assert phonemes("their IDs").endswith("ˌIdˈiz")
    assert phonemes("it IS late").split()[1] == "ˈɪz"
    assert phonemes("GIVE IT TO US").split()[1::2] == ["ˈɪt", "ˈʌs"]


def test_english_in_mandarin_is_read_as_english():
    assert TOKENIZER.encode(["hello"], "en-US").phonemes in TOKENIZER.encode(["我说hello了"], "zh").phonemes


@pytest.mark.parametrize("language", ["en-US", "es", "ja", "zh"])
def test_what_cannot_be_said_is_reported(language):
    word = cases.sentences()[language][0]
    tokens = TOKENIZER.encode([f"{word} 한 ", Phonemes("#")], language)
    assert set(tokens.unspoken) == {"한", "#"}
    assert tokens.ids == TOKENIZER.encode([word], language).ids
    assert TOKENIZER.encode(["… !"], language).ids == ()
