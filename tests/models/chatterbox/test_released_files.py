"""Chatterbox with its released tokenizer files, which `--data` supplies."""

import json

import pytest

import mlx_engines
from mlx_engines.g2p.models import chatterbox as text
from tests.models.chatterbox import cases
from tests.models.chatterbox import twin as twins
from tests.models.chatterbox.twin_text import TAGS

pytestmark = pytest.mark.reference


@pytest.mark.parametrize("variant", ["english", "multilingual-v3"])
def test_a_released_vocabulary_fits_the_model_and_covers_its_languages(variant, released, tmp_path):
    tts = mlx_engines.load(twins.write(tmp_path, variant, data=released), quantize="fp32")
    bpe, texts = tts._tokenizer._bpe, cases.TEXTS[cases.FAMILIES[variant]]
    assert bpe.size == twins.FULL[variant].text_tokens
    assert (bpe.id_of("[START]"), bpe.id_of("[STOP]")) == (text._START, text._STOP)
    assert {language for language, _ in texts} == set(tts.languages)
    for language, words in texts:
        tokens = tts._tokenizer.encode([words], language)
        assert tokens.unspoken == (), words
        assert variant == "english" or tokens.ids[1] == bpe.added[f"[{language}]"]
    assert tts.synthesize("Hello there.", language="en", seed=1, steps=1).samples.std() > 5e-3


def test_turbos_tags_are_the_released_ones(released):
    added = json.loads((released / "chatterbox/turbo.added_tokens.json").read_text())
    assert {*text.TAGS.trailing, *text.TAGS.leading} == added.keys()
    assert sorted(added, key=added.get) == TAGS
    assert max(added.values()) + 1 == twins.FULL["turbo"].text_tokens
