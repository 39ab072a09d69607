"""The CPU's forms for long signals, against NumPy in double precision."""

import mlx.core as mx
import numpy as np
import pytest

from mlx_engines.nn.cpu import long_signals, spectral
from tests.support.parity import assert_module_matches
from tests.support.values import kernel, normal


@pytest.mark.parametrize(("taps", "dilation", "length"), [(7, 1, 1046), (11, 3, 1024), (11, 5, 9001), (16, 2, 1500)])
def test_a_convolution_by_blocks_spectra(monkeypatch, taps, dilation, length):
    monkeypatch.delattr(spectral.convolutions, "convolve")
    x, weight = normal("x", (1, length, 64)), kernel("weight", (24, taps, 64))
    kept = length - (taps - 1) * dilation
    exact = sum(x[:, tap * dilation :][:, :kept].astype(np.float64) @ weight[:, tap].T for tap in range(taps))
    assert_module_matches(spectral.convolve(mx.array(x), mx.array(weight), dilation, 1), exact)


def test_an_instance_norm_and_snake_in_blocks():
    x = normal("x", (2, 9001, 64), 2, 5)
    gain, shift, alpha = (normal(name, (2, 1, 64), 0.2, 1) for name in ("gain", "shift", "alpha"))
    wide = x.astype(np.float64)
    normed = (wide - wide.mean(1, keepdims=True)) / np.sqrt(wide.var(1, keepdims=True) + 1e-5) * gain + shift
    ours = long_signals.normed_snake(
        mx.array(x), *long_signals.moments(mx.array(x)), *map(mx.array, (gain, shift, alpha))
    )
    assert_module_matches(ours, normed + np.sin(alpha * normed) ** 2 / alpha)
