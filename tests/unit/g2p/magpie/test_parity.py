"""Our ids against the committed ones that NeMo produced on the small dictionaries."""

import numpy as np
import pytest

from mlx_engines.g2p import vocabulary
from mlx_engines.g2p.models.magpie import ipa, japanese, mandarin
from mlx_engines.g2p.types import Phonemes
from tests.models.magpie.twin_text import text_config
from tests.support.parity import committed
from tests.unit.g2p.magpie.cases import LANGUAGES, NINE, PAIRS, SENTENCES, build, tokenizer


def mismatches(ours, release, language):
    ids = committed("magpie_tokens")[f"{release}-{language}"]
    expected = np.split(ids, np.flatnonzero(ids == ids[-1])[:-1] + 1)  # each sentence ends in EOS
    pairs = zip(SENTENCES[language], expected, strict=True)
    return [text for text, theirs in pairs if list(ours.encode([text], language).ids) != theirs.tolist()]


def test_each_of_the_nine_languages_has_fifty_sentences():
    assert [len(set(SENTENCES[language])) for language in NINE] == [50] * 9


@pytest.mark.parametrize(("release", "language"), PAIRS)
def test_ids_equal_nemos(release, language):
    assert mismatches(tokenizer(release), release, language) == []


@pytest.mark.parametrize(("release", "language"), PAIRS)
def test_phonemes_encode_to_the_same_ids(release, language):
    for text in SENTENCES[language]:
        tokens = tokenizer(release).encode([text], language)
        again = tokenizer(release).encode([Phonemes(tokens.phonemes)], language)
        assert (again.ids, again.phonemes, again.unspoken) == (tokens.ids, tokens.phonemes, ())


@pytest.mark.parametrize(("release", "rows"), [("v2602", 2362), ("v2607", 3359)])
def test_the_vocabulary_has_the_released_size(release, rows):
    ours = tokenizer(release)
    assert (ours.size, ours.eos_id) == (rows - 2, rows - 1)
    assert sorted(ours.languages) == sorted(LANGUAGES[release])


def _first_duplicate_wins(patch):
    def encode(self, symbols):
        return (*(self.offset + self.symbols.index(symbol) for symbol in symbols), self.eos_id)

    original = vocabulary.SubVocabulary.__init__

    def remember(self, symbols, *rest):
        original(self, symbols, *rest)
        self.symbols = symbols

    patch.setattr(vocabulary.SubVocabulary, "__init__", remember)
    patch.setattr(vocabulary.SubVocabulary, "encode", encode)


def _no_plurals(patch):
    patch.setattr(ipa.IpaReader, "_inflected", lambda self, word: None)


def _flat_accents(patch):
    original = japanese._pitched
    patch.setattr(japanese, "_pitched", lambda phrase: original([word | {"acc": 0} for word in phrase]))


def _no_word_splitting(patch):
    patch.setattr(mandarin.word_splitter(), "cut", list)


@pytest.mark.parametrize(
    ("language", "plant"),
    [("hi", _first_duplicate_wins), ("en", _no_plurals), ("ja", _flat_accents), ("zh", _no_word_splitting)],
)
def test_parity_fails_on_a_planted_fault(language, plant, monkeypatch):
    plant(monkeypatch)
    assert mismatches(build(*text_config("v2602", None)), "v2602", language)
