"""What both sides of the comparison of training passes are given."""

import numpy as np

from tests.models.voxcpm import cases

TEXT = "The boat is in."
SECONDS = 1.1


def samples(rate, seconds=SECONDS):
    return np.resize(cases.clip(rate, seconds), round(rate * seconds))


def normals(shape):
    """Behind each patch's time, and its noise."""
    return cases.noise(shape[:1], 1), cases.noise(shape, 2)


def conditioned(patches):
    return np.arange(patches) % 4 != 2
