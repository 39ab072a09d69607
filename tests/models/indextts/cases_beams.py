"""What both sides of the test of beam sampling are given: a toy model whose logits depend on a beam's whole history."""

import itertools

import numpy as np

VOCABULARY, START, STOP, LIMIT = 24, 22, 23, 14
SEEDS = range(12)
_DEFAULTS = {"beams": 3, "temperature": 0.8, "top_k": 30, "top_p": 0.8, "repetition_penalty": 10, "length_penalty": 0}
SETTINGS = {
    "default": _DEFAULTS,
    "narrow": _DEFAULTS | {"top_k": 1, "top_p": 0.1},
    "wide": _DEFAULTS | {"beams": 5, "temperature": 1.5, "top_k": 8, "top_p": 0.95, "repetition_penalty": 1.2},
    "longer": _DEFAULTS | {"length_penalty": 1.0},
    "shorter": _DEFAULTS | {"beams": 2, "length_penalty": -0.5},
    "search": _DEFAULTS | {"temperature": 0, "length_penalty": 0.7},
    "plain": _DEFAULTS | {"beams": 1},
}


def table(seed):
    """(positions, tokens, vocabulary). A beam's logits are `SPREAD` times the sines of the sum of its tokens' rows."""
    return np.random.default_rng(seed).integers(-500, 500, (LIMIT + 1, VOCABULARY, VOCABULARY)).astype(np.float32) / 64


SPREAD = 2.5


def gumbels(seed):
    """A function that gives each step's noise in turn, from its shape."""
    steps = itertools.count()
    return lambda shape: np.random.default_rng((seed, next(steps))).gumbel(size=shape).astype(np.float32)
