"""What both sides of the comparison of training passes are given."""

import numpy as np

from tests.models.omnivoice import cases

TEXT = "The ferry leaves at noon."
SECONDS = 1.2
# The uniform draws that choose: to drop the text, how much is heard first, to name the language, how much is masked.
CASES = {"named": (0.11, 0.9, 0.79, 0.6), "unnamed": (0.9, 0.2, 0.81, 0.3), "unconditioned": (0.09, 0.9, 0.5, 0.8)}


def samples(seconds=SECONDS):
    return np.resize(cases.speech_samples(), round(cases.RATE * seconds)).astype(np.float32)


def uniforms(frames, codebooks):
    """Those that decide which codes are masked."""
    return np.random.default_rng(3).random((1, frames, codebooks), np.float32)
