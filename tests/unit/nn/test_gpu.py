"""Each form that the GPU's path gives a layer, against MLX's own operation."""

from unittest import mock

import mlx.core as mx
import numpy as np
import pytest

from mlx_engines.nn.compute import Compute
from mlx_engines.nn.conv import Conv1d, ConvTranspose1d
from mlx_engines.nn.gpu.attention import paired_attention
from mlx_engines.nn.rope import ComputedRope, HeadGains
from mlx_engines.nn.streaming import Carry, Stretch
from tests.support.parity import assert_module_matches
from tests.support.values import kernel, normal


def array(name, *shape):
    return mx.array(normal(name, shape))


def tuned(kind, shape, *arguments, **named):
    tensors = {"weight": mx.array(kernel("weight", shape)), "bias": array("bias", shape[0])}
    layer = kind(mock.Mock(array=lambda name="weight": tensors[name], optional=tensors.get), *arguments, **named)
    Compute.of_path("gpu").apply(layer)
    return layer, tensors["weight"], tensors["bias"]


@pytest.mark.parametrize("groups", [1, 2, 6])
@pytest.mark.parametrize(("taps", "stride"), [(16, 8), (8, 2), (2, 2), (11, 5), (16, 10)])
def test_a_transposed_convolution_by_phase(taps, stride, groups):
    layer, weight, bias = tuned(ConvTranspose1d, (6, taps, 12 // groups), stride, groups=groups)
    x = array("x", 2, 7, 12)
    expected = mx.conv_transpose1d(x, weight, stride, (taps - stride) // 2, groups=groups) + bias
    with mock.patch.object(mx, "conv_transpose1d", side_effect=AssertionError):
        assert_module_matches(layer(x, Carry(final=True)), np.array(expected))


@pytest.mark.parametrize(("first", "final"), [(True, True), (True, False), (False, True), (False, False)])
@pytest.mark.parametrize(("inputs", "causal"), [(4, False), (4, True), (1, False)])
def test_a_convolution_pads_only_a_streams_own_ends(inputs, causal, first, final):
    layer, weight, bias = tuned(Conv1d, (4, 5, inputs), dilation=3, causal=causal)
    x, (before, after) = array("x", 2, 20, 4), (12, 0) if causal else (6, 6)
    padded = mx.pad(x, [(0, 0), (before * first, after * final), (0, 0)])
    expected = mx.conv1d(padded, weight, dilation=3, groups=4 // inputs) + bias
    assert_module_matches(layer(x, Stretch(first=first, final=final)), np.array(expected))


@pytest.mark.parametrize("length", [1, 11])
@pytest.mark.parametrize("masked", [None, "causal", "by row"])
def test_narrow_heads_attend_in_pairs(length, masked):
    queries, keys, values = array("q", 2, 6, length, 32), array("k", 2, 6, 13, 32), array("v", 2, 6, 13, 32)
    mask = mx.arange(13) >= mx.array([0, 5])[:, None, None, None] if masked == "by row" else masked
    joined = (mx.concatenate([x[:, 0::2], x[:, 1::2]], axis=-1) for x in (keys, values))
    expected = mx.fast.scaled_dot_product_attention(queries, keys, values, scale=0.3, mask=mask)
    assert_module_matches(paired_attention(queries, *joined, 0.3, mask), np.array(expected))


@pytest.mark.parametrize("interleaved", [False, True])
@pytest.mark.parametrize("offset", [9, mx.array([9, 2])])
def test_a_rotation_applies_the_gains_of_queries_and_of_keys(offset, interleaved):
    x, gains = array("x", 2, 6, 3, 16), HeadGains(4, array("q", 16), array("k", 16))
    scaled = mx.concatenate([x[:, :4] * gains.queries, x[:, 4:] * gains.keys], axis=1)
    expected = mx.fast.rope(scaled, 16, traditional=interleaved, base=100, scale=1, offset=offset)
    assert_module_matches(ComputedRope(16, 100, interleaved).at(offset, 3)(x, gains), np.array(expected))
