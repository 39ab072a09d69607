"""Overlap-save, against NumPy's convolution of the whole signal."""

import mlx.core as mx
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from mlx_engines.nn.streaming import Carry
from tests.support.values import normal

REACH = st.tuples(st.integers(0, 4), st.integers(0, 4))


@given(st.lists(REACH, min_size=1, max_size=3), st.lists(st.integers(0, 20), min_size=1, max_size=6), st.booleans())
def test_residual_layers_stream_exactly_in_any_chunks_and_hold_only_their_reach(reaches, sizes, by_layer):
    signal = normal("signal", (sum(sizes),))
    taps = [normal(f"taps {index}", (sum(reach) + 1,), 0.3) for index, reach in enumerate(reaches)]
    expected = signal
    for reach, own in zip(reaches, taps, strict=True):
        expected = expected + 1 + np.correlate(np.pad(expected, reach), own) if len(signal) else signal

    def layers(x, carry):
        for index, (reach, own) in enumerate(zip(reaches, taps, strict=True)):
            window = carry.window(str(index), x, *reach)
            y = mx.conv1d(window, mx.array(own)[None, :, None]) + 1 if window.shape[1] >= len(own) else x[:, :0]
            x = mx.add(*carry.align(str(index), carry.trim(x, *reach), y))
        return x

    (history, lookahead), carry, pieces, seen = map(sum, zip(*reaches, strict=True)), Carry(), [], 0
    carry.by_layer = by_layer
    for index, size in enumerate(sizes):
        carry.final = index == len(sizes) - 1
        chunk, seen = mx.array(signal[None, seen : seen + size, None]), seen + size
        pieces += carry.overlap("all", layers, chunk, history, lookahead).flatten().tolist()
        assert len(pieces) == (seen if carry.final else max(0, seen - lookahead))
        assert all(x.shape[1] <= history + lookahead for x in carry.held.values())
    np.testing.assert_allclose(pieces, expected, atol=1e-5)
