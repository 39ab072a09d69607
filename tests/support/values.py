"""Seeded values for a twin. No tensor keeps a default such as 0 or 1, which would hide a fault."""

import math
import zlib

import numpy as np


def normal(name, shape, deviation=1.0, mean=0.0):
    """Depends on the name alone, so that adding a tensor changes no other."""
    values = np.random.default_rng(zlib.crc32(name.encode())).standard_normal(shape, np.float32)
    return values * np.float32(deviation) + np.float32(mean)


def kernel(name, shape, gain=1.0):
    """A weight that roughly keeps its input's scale."""
    return normal(name, shape, gain / math.sqrt(math.prod(shape[1:])))
