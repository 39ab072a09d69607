"""Against the committed phonemes that piper-tts's phonemizer produced."""

from mlx_engines.g2p.models import piper_japanese
from mlx_engines.g2p.models.piper import PiperTokenizer
from mlx_engines.g2p.types import Phonemes
from tests.models.gpt_sovits.text_cases import PIPER_SENTENCES
from tests.support.parity import committed

EXPECTED = dict(zip(PIPER_SENTENCES, committed("piper-japanese")["phonemes"].tolist(), strict=True))
IDS = {symbol: [index] for index, symbol in enumerate(sorted({*"_^$", *"".join(EXPECTED.values())}))}
TOKENIZER = PiperTokenizer(
    {"phoneme_id_map": IDS, "phoneme_type": "japanese", "espeak_voice": "ja", "vowel_clusters": []}
)


def phonemes():
    return {text: TOKENIZER.encode([text], "ja").phonemes for text in EXPECTED}


def test_phonemes_equal_pipers_and_encode_to_the_same_ids():
    assert phonemes() == EXPECTED
    for text, symbols in EXPECTED.items():
        assert TOKENIZER.encode([Phonemes(symbols)], "ja") == TOKENIZER.encode([text], "ja")


def test_parity_fails_on_a_planted_fault(monkeypatch):
    monkeypatch.setitem(piper_japanese._WHOLE, "]", "↑")
    assert phonemes() != EXPECTED


def test_given_phonemes_do_not_end_the_sentence():
    assert TOKENIZER.encode(["雨", Phonemes("ka"), "。"], "ja").phonemes == "a↓meka."
    assert TOKENIZER.encode(["雨", Phonemes("ka"), "？"], "ja").phonemes == "a↓meka?"


def test_what_has_no_reading_is_reported():
    assert TOKENIZER.encode(["雨한\x07。"], "ja").unspoken == ("\x07", "한")
    assert TOKENIZER.encode(["。"], "ja").ids == ()
