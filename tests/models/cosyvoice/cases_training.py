"""What both sides of the comparison of training passes are given."""

import numpy as np

from tests.models.chatterbox.cases import speech

TEXT = "The boat is in."
SECONDS = 1.2  # more than a chunk of the flow, and in version 1 more than the two ends that are stretched apart
TIME = 0.37
# A part, and for the flow: whether it attends in chunks, the frames that it is given, and whether it has conditions.
CASES = {
    "lm": ("lm", False, 0, True),
    "flow": ("flow", False, 13, True),
    "chunked": ("flow", True, 0, True),
    "unconditioned": ("flow", False, 13, False),
}
# SFT and Instruct have the networks of 300M, whose flow has no chunks.
BY_VARIANT = {"3": tuple(CASES), "2": ("lm", "flow", "chunked"), "300m": ("lm", "flow")}


def samples(rate, seconds=SECONDS):
    return np.resize(speech(rate, "two")[3000:], round(rate * seconds))


def noise(shape):
    return np.random.default_rng(4).standard_normal(shape, np.float32)
