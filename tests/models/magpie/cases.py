"""The inputs that NeMo and our Magpie are both given. Options have our names."""

from dataclasses import dataclass, field, replace

import numpy as np

TEXT = "Hello world, this is a test of the speech."
NOISE_SEED = 5
STOP_CODE = 2017
STOP_RULES = [f"{a}_{b}" for a in ("argmax", "argmax_or_multinomial") for b in ("any", "all", "zero_cb")]
PRIOR_SETTINGS = [(2, 0.1, 5), (5, 0.1, 5), (6, 0.1, 5), (9, 0.0, 1), (30, 0.1, 6)]  # tokens, floor, lookahead


@dataclass(frozen=True)
class Case:
    options: dict
    text: str = TEXT
    language: str = "en"
    speaker: int = 0
    config: dict = field(default_factory=dict)  # changes to the archive's inference_parameters


_GREEDY = {"temperature": 0}
_HELD = {"ignore_finished_sentence_tracking": False}
# These four also record what goes into and comes out of every step.
TRACED = {
    "guidance and prior": Case(_GREEDY),
    "guidance": Case(_GREEDY | {"attention_prior": False}, "Hola, mundo.", "es", 1),
    "prior": Case(_GREEDY | {"cfg_scale": 1}, "Le train est à l'heure.", "fr", 2),
    "neither": Case(_GREEDY | {"cfg_scale": 1, "attention_prior": False}, speaker=4),
}
SMALL = TRACED | {
    "sampled": Case({}, speaker=3),
    "sampled hot": Case({"temperature": 3.0, "top_k": 900, "cfg_scale": 1.5}),
    "all at once": Case({"local_transformer": False}, speaker=1),
    "few tokens": Case(_GREEDY, "I."),
    "capped": Case(_GREEDY | {"max_frames": 4}),
    "kept going": Case(_GREEDY | {"min_frames": 51}),
    "held to a long text": Case(_GREEDY, f"{TEXT[:-1]}, and it goes on for much longer than that.", config=_HELD),
    "held to a short text": Case(_GREEDY, "No.", config=_HELD),
}
# At full size NeMo takes seconds a step, so only the cheapest case runs to its stop.
FULL = {
    name: replace(case, options=case.options | {"max_frames": 60 if name == "neither" else 12})
    for name, case in (TRACED | {"sampled": SMALL["sampled"]}).items()
}


def codec_codes():
    return np.random.default_rng(1).integers(0, 2016, (1, 4, 8), np.int32)


def stop_trials():
    """Pairs of sampled and likeliest codes, each (frames, codebooks), with few, some or many stop codes."""
    chance = np.random.default_rng(2)
    density = chance.choice([0, 0.05, 0.3, 0.95], (60, 2, 2, 1))
    return np.where(chance.random((60, 2, 2, 8)) < density, STOP_CODE, 7).astype(np.int32)


def alignments(tokens):
    """Attention that favours a few tokens so strongly that the prior must force it onwards."""
    chance = np.random.default_rng(tokens)
    return (chance.random((90, tokens)) + 2 * (np.arange(tokens) % 7 == 1)).astype(np.float32)
