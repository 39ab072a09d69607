"""The forms for Linux's CPU, against the functions' definitions in float64."""

import math

import mlx.core as mx
import numpy as np
import pytest

from mlx_engines.nn import activations
from mlx_engines.nn.compute import Compute
from mlx_engines.nn.cpu.activations import by_polynomial
from mlx_engines.nn.cpu.attention import blockwise_attention
from mlx_engines.nn.cpu.products import multiply_in_pairs
from tests.support.graphs import trace

X = np.concatenate([np.linspace(-20, 20, 40_001), np.geomspace(1e-6, 1e6, 500), -np.geomspace(1e-6, 1e6, 500)])
X = X.astype(np.float32).astype(float)


def sigmoid(x):
    return np.exp(-np.logaddexp(0, -x))


DEFINITIONS = {
    activations.gelu: lambda x: x * np.vectorize(math.erfc)(-x / math.sqrt(2)) / 2,
    activations.gelu_tanh: lambda x: x / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))),
    activations.silu: lambda x: x * sigmoid(x),
    activations.mish: lambda x: x * np.tanh(np.logaddexp(0, x)),
    activations.tanh: np.tanh,
    activations.swiglu: lambda x: x * sigmoid(x) * 1.5,
    activations.gated_tanh: lambda x: np.tanh(x) * sigmoid(-x),
    activations.snake: lambda x: x + np.sin(1.5 * x) ** 2 / 2,
}
OTHER_INPUTS = {
    activations.swiglu: lambda x: [mx.array([1.5])],
    activations.gated_tanh: lambda x: [-x],
    activations.snake: lambda x: [mx.array([1.5]), mx.array([2.0])],
}


def of_one_input(function, activation):
    return lambda x: function(x, *OTHER_INPUTS.get(activation, lambda x: [])(x))


@pytest.mark.parametrize("activation", DEFINITIONS)
def test_an_activation_is_its_definition_without_a_scalar_function(activation):
    fast, expected = of_one_input(by_polynomial(activation), activation), DEFINITIONS[activation](X)
    assert (np.abs(np.array(fast(mx.array(X))) - expected) / np.maximum(1, np.abs(expected))).max() < 2e-6
    assert not {"Sin", "Erf", "Exp", "Sigmoid"} & {primitive["name"] for primitive in trace(fast, mx.array(X))}
    assert mx.isnan(fast(mx.full(X.shape, mx.nan))).all()


@pytest.mark.parametrize("activation", DEFINITIONS)
def test_a_gpu_keeps_its_own_functions(activation):
    layer = activations.Activation(activation)
    Compute.of_path("gpu").apply(layer)
    gpu = of_one_input(layer, activation)
    assert {"Sin", "Erf", "Exp", "Sigmoid"} & {primitive["name"] for primitive in trace(gpu, mx.array(X))}


@pytest.mark.parametrize(("queries", "keys"), [(33, 40), (400, 450), (701, 900)])
@pytest.mark.parametrize("kind", ["none", "causal", "allowed", "added"])
def test_attention_in_blocks(queries, keys, kind):
    chance = np.random.default_rng(0)
    query, key, value = (1.5 * chance.standard_normal((2, 3, length, 8), "f") for length in (queries, keys, keys))
    allowed, added = chance.random((queries, keys)) < 0.7, chance.standard_normal((2, 1, 1, keys), "f")
    added[..., 3] = -np.inf
    mask, bias = {
        "none": (None, 0),
        "causal": ("causal", np.where(np.tri(queries, keys, keys - queries), 0, -np.inf)),
        "allowed": (mx.array(allowed), np.where(allowed, 0, -np.inf)),
        "added": (mx.array(added), added),
    }[kind]
    shares = np.exp(query.astype(float) @ key.swapaxes(2, 3) / math.sqrt(8) + bias)
    expected = shares @ value / shares.sum(axis=-1, keepdims=True)
    ours = blockwise_attention(*map(mx.array, (query, key, value)), 8**-0.5, mask)
    np.testing.assert_allclose(ours, expected, rtol=0, atol=1e-5)


@pytest.mark.parametrize("shape", [(4, 1, 384), (3, 2, 256), (8, 128), (5, 1, 256), (4, 1, 100)])
def test_rows_in_pairs_give_the_product(shape):
    x, matrix = (np.random.default_rng(0).normal(size=own).astype("f") for own in (shape, (shape[-1], 9)))
    np.testing.assert_allclose(multiply_in_pairs(mx.array(x), mx.array(matrix)), x.astype(float) @ matrix, atol=1e-4)
