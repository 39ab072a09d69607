"""Our side of the emotion model's parity."""

import mlx.core as mx
import numpy as np

from mlx_engines.loading.build import Loaded
from mlx_engines.loading.cache import open_bundle
from mlx_engines.models.indextts_emotion import scores
from tests.models.indextts_emotion import cases
from tests.support.parity import assert_module_matches


def load(folder, quantize="fp32"):
    return Loaded(*open_bundle("indextts-emotion", folder, quantize), None, {})


def logits(reader, question, tokens):
    """Teacher-forced, for the first eight tokens."""
    model = reader.network
    hidden = model.decoder(model.tokens(mx.array([question + tokens[:8]])[:, :-1]))
    return np.array(model.tokens.as_linear(hidden[0, len(question) - 1 :]))


def check(reader, expected):
    tokenizer = reader.engine.tokenizer
    for index, description in enumerate(cases.DESCRIPTIONS):
        question, tokens = (expected[f"{name}{index}"].tolist() for name in ("question", "tokens"))
        assert tokenizer.question(description) == question
        assert_module_matches(logits(reader, question, tokens), expected[f"logits{index}"], description)
        *_, ours = reader.engine.answer(description)
        assert ours == [token for token in tokens if token != tokenizer.end]
        assert list(scores.weights(tokenizer.answer(ours), description)) == expected[f"weights{index}"].tolist()
