"""Phone ids, BERT's ids and phones per character, against the committed ones that the reference produced."""

import re

import pytest

from mlx_engines.g2p.languages import open_jtalk
from mlx_engines.g2p.models.gpt_sovits import LANGUAGES, SYMBOLS, cantonese, english_guesser, korean, mandarin, tones
from mlx_engines.g2p.types import Phonemes
from tests.models.gpt_sovits.text_cases import SENTENCES
from tests.support.parity import committed
from tests.unit.g2p.gpt_sovits.cases import build, closed_ids, mismatches, v1_mismatches


def test_each_language_has_fifty_sentences():
    assert [len(set(SENTENCES[language])) for language in LANGUAGES] == [50] * 5


def test_the_symbol_table_is_the_references():
    assert len(SYMBOLS) == 732
    assert list(SYMBOLS) == committed("gpt-sovits-phones")["symbols"].tolist()


@pytest.mark.parametrize("name", SENTENCES)
def test_ids_equal_the_references(tokenizer, name):
    assert mismatches(tokenizer, name) == {}


@pytest.mark.parametrize("language", ["zh", "ja"])
def test_ids_of_v1_equal_upstreams_and_those_of_v2_do_not(models, tokenizer, language):
    assert v1_mismatches(build(models, is_v1=True), language) == []
    assert v1_mismatches(tokenizer, language)


def test_v1_has_the_first_symbols_and_reports_what_it_lacks(models):
    assert list(SYMBOLS[:322]) == committed("gpt-sovits-upstream")["v1 phones/symbols"].tolist()
    tokens = build(models, is_v1=True).encode(["你好 안녕", Phonemes("a ] Yn")], "zh")
    assert (tokens.phonemes, tokens.unspoken) == (". n i2 h ao3 a", ("안", "녕", "]", "Yn"))


def test_stops_are_added_as_the_reference_adds_them(tokenizer, monkeypatch):
    monkeypatch.setattr("mlx_engines.g2p.languages.heteronyms.reading.ENTRIES", {})  # upstream has other readings
    different = [
        text
        for name, texts in SENTENCES.items()
        for text, theirs in zip(texts, closed_ids(name), strict=True)
        if list(tokenizer.encode(tokenizer.adapt([text], name.split()[0]), name.split()[0]).ids) != theirs
    ]
    # Here the reference has no pause at the mark after an English word, and we have.
    assert different == ["First comes thunder; then comes rain.", "Hello，很高兴认识你！"]


def test_normalising_changes_a_heteronym_and_nothing_around_it(tokenizer):
    text = ["Well, they live by a lead-lined box, the bass."]
    plain, adapted = (tokenizer.encode(parts, "en").phonemes for parts in (text, tokenizer.adapt(text, "en")))
    assert adapted == plain.replace("L AY1 V", "L IH1 V").replace("B AE1 S", "B EY1 S") != plain


@pytest.mark.parametrize("name", SENTENCES)
def test_phonemes_encode_to_the_same_ids_and_spans_cover_them(tokenizer, name):
    language = name.split()[0]
    for text in SENTENCES[name]:
        tokens = tokenizer.encode([text], language)
        again = tokenizer.encode([Phonemes(tokens.phonemes)], language)
        assert (again.ids, again.phonemes, again.unspoken) == (tokens.ids, tokens.phonemes, ())
        assert sum(span.phones for span in tokens.spans) == sum(span.phones for span in again.spans) == len(tokens.ids)


@pytest.mark.parametrize(
    ("language", "module", "name", "fault"),
    [
        ("zh", tones, "_change_thirds", lambda *_: None),
        ("zh", mandarin, "erhua_tone", lambda _, tones: tones[-1]),
        ("zh", mandarin, "READINGS", {}),
        ("en", english_guesser, "_WORD_END", 1),
        ("ja", open_jtalk, "_ENDS_MORA", frozenset()),
        ("ko", korean, "_linking_rules", list),
        ("yue", cantonese, "_HALVES", re.compile(r"([a-z])([a-z]*)([1-6])")),
    ],
)
def test_parity_fails_on_a_planted_fault(models, language, module, name, fault, monkeypatch):
    monkeypatch.setattr(module, name, fault)
    assert mismatches(build(models), language)


def test_parity_depends_on_the_tagger(models):
    assert mismatches(build(models, tagger=False), "en")
