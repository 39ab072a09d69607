"""A twin's tensors, declared by name and shape and made only when they are read."""

import math
from collections.abc import Mapping
from functools import partial

import numpy as np

from tests.support.values import normal


class Layout(Mapping):
    def __init__(self, seed, dtype=np.float16):
        self.shapes, self._makers = {}, {}
        self._seed, self._dtype = seed, dtype

    def __getitem__(self, name):
        value = self._makers[name]()
        return value.astype(self._dtype) if value.dtype.kind == "f" else value

    def __iter__(self):
        return iter(self.shapes)

    def __len__(self):
        return len(self.shapes)

    def fixed(self, name, value):
        self.shapes[name], self._makers[name] = value.shape, lambda: value

    def normal(self, name, shape, deviation=1.0, mean=0.0):
        self.shapes[name], self._makers[name] = shape, partial(normal, self._seed + name, shape, deviation, mean)

    def layer(self, name, shape, gain=1.0, *, bias=True, normed=False):
        """A weight that multiplies its input's scale by about `gain`; `normed` stores it with weight norm."""
        if normed:
            self.normal(f"{name}.weight_v", shape, 0.3)
            self.normal(f"{name}.weight_g", (shape[0], 1, 1), 0.1 * gain, gain)
        else:
            self.normal(f"{name}.weight", shape, gain / math.sqrt(math.prod(shape[1:])))
        if bias:
            self.normal(f"{name}.bias", shape[:1], 0.05)

    def norm(self, name, width, names=("weight", "bias")):
        self.normal(f"{name}.{names[0]}", (width,), 0.1, 1)
        self.normal(f"{name}.{names[1]}", (width,), 0.05)
