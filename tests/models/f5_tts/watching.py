"""Seeing what a layer is given."""

from contextlib import contextmanager
from unittest import mock

import numpy as np


@contextmanager
def first_arguments(layer):
    given, call = [], layer.__call__

    def noting(self, x, *others):
        given.append(np.array(x))
        return call(self, x, *others)

    with mock.patch.object(layer, "__call__", noting):
        yield given
