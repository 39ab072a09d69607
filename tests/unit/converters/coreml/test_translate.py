"""Each primitive's translation against MLX."""

import mlx.core as mx
import numpy as np
import pytest

from mlx_engines import SpeechError
from mlx_engines.nn import activations
from mlx_engines.nn.export.declare import Component, Port
from tests.support.mil.evaluator import Evaluator
from tests.support.packages import export, in_mlx, predicting, worst_error
from tests.support.values import kernel, normal

INPUTS = {"x": normal("x", (2, 6, 8)), "ids": np.array([[4, 0, -2]], np.int32), "at": np.array([2], np.int32)}


def w(*shape):
    return mx.array(kernel(str(shape), shape))


def heads(x, count):
    return x.reshape(2, 6, count, -1).transpose(0, 2, 1, 3)


def attention(x, mask, shared=2, scale=0.5):
    keys = heads(x[..., ::-1], 2)[:, :shared]
    return mx.fast.scaled_dot_product_attention(heads(x, 2), keys, keys + 1, scale=scale, mask=mask)


def assigned(x):
    y = x * 1
    y[1:, 2:4] = x[:1, :2] * 3
    return y


def after_conv(x):
    """In the layout that a convolution leaves."""
    y = mx.conv1d(x, w(6, 1, 8))
    first, second = mx.split(y, [2], axis=2)
    joined = mx.concatenate([second, first, x], axis=2)[:, ::-2, 1:]
    return mx.pad(mx.where(joined > 0, joined, w(13)), [(0, 0), (1, 2), (0, 1)], constant_values=0.5)


WINDOW = np.tril(np.triu(np.ones((6, 6), bool), -2))
CASES = {
    "linear": lambda x, **_: x @ w(5, 8).T + w(5),
    "linear_of_rank_4": lambda x, **_: heads(x, 2) @ w(4, 3),
    "constant_on_the_left": lambda x, **_: w(3, 6) @ x,
    "constant_batch": lambda x, **_: x @ w(2, 8, 3),
    "addmm": lambda x, **_: mx.addmm(w(5), x, w(8, 5), 0.5, 2),
    "conv": lambda x, **_: mx.conv1d(x, w(4, 3, 8), stride=2, padding=3, dilation=2) + w(4),
    "conv_grouped": lambda x, **_: mx.conv1d(x, w(6, 3, 4), groups=2),
    "conv_depthwise": lambda x, **_: mx.conv1d(x, w(8, 3, 1), groups=8),
    "conv_flipped": lambda x, **_: mx.conv_general(x, w(4, 3, 8), padding=([2], [0]), flip=True),
    "transposed": lambda x, **_: mx.conv_transpose1d(x, w(3, 5, 8), stride=2, padding=1, dilation=2),
    "transposed_grouped": lambda x, **_: mx.conv_transpose1d(x, w(12, 4, 2), stride=3, groups=4),
    "transposed_padded": lambda x, **_: mx.conv_transpose1d(x, w(3, 4, 8), stride=3, output_padding=2),
    "transposed_by_one": lambda x, **_: mx.conv_transpose1d(x, w(3, 4, 8)),
    "after_conv": lambda x, **_: after_conv(x),
    "layer_norm": lambda x, **_: mx.fast.layer_norm(x + 3, w(8), w(8) * 2, 0.1),
    "rms_norm": lambda x, **_: mx.fast.rms_norm(x, w(8), 0.1),
    "attention_causal": lambda x, **_: attention(x, "causal"),
    "attention_window": lambda x, **_: attention(x, mx.array(WINDOW)),
    "attention_additive": lambda x, **_: attention(x, mx.array(np.where(WINDOW, 0, -np.inf).astype("f"))),
    "attention_unmasked": lambda x, **_: attention(x, None),
    "attention_by_key": lambda x, at, **_: attention(x, mx.arange(6) <= at),
    "attention_by_head": lambda x, **_: attention(x, heads(x, 2)[..., :1]),
    "attention_scaled": lambda x, **_: attention(x, "causal", scale=1.3),
    "attention_shared_keys": lambda x, at, **_: attention(x, mx.arange(6) <= at, shared=1),
    "rope": lambda x, at, **_: mx.fast.rope(heads(x, 2), 4, traditional=False, base=1e4, scale=1, offset=at[0]),
    "rope_traditional": lambda x, **_: mx.fast.rope(heads(x, 1), 4, traditional=True, base=100, scale=1, offset=3),
    "snake": lambda x, **_: x + mx.square(mx.sin(w(8) * x)) / (mx.abs(w(8)) + 1),
    "gelu": lambda x, **_: activations.gelu(x) + 2 * activations.gelu_tanh(x) + 3 * activations.silu(x),
    "leaky_relu": lambda x, **_: activations.leaky_relu(x, 0.1),
    "elu": lambda x, **_: mx.where(x > 0, x, mx.expm1(x)),
    "polar": lambda x, **_: mx.minimum(mx.exp(x), 2) * mx.cos(mx.sin(x)) - mx.tanh(-x),
    "logs": lambda x, **_: mx.log(y := mx.abs(x) + 1) + mx.log2(y) + 2 * mx.log10(y) + mx.log1p(y) + mx.sqrt(y),
    "softplus": lambda x, **_: mx.logaddexp(x, 0.3) + mx.abs(x) ** 1.5,
    "steps": lambda x, **_: mx.floor(x) + 3 * mx.ceil(x) + 9 * mx.sign(x) + x % 0.7,
    "logic": lambda x, **_: mx.logical_or((x > 0) & (x <= 1), mx.logical_and(~(x >= -1), x != 0)) | (x < -2),
    "integers": lambda ids, **_: (ids + 1003) // mx.array([1, 8, 56]) % 7 - -ids + (ids == 4),
    "reductions": lambda x, **_: (
        x.mean(1) + x.max((0, 2)).sum() + x.min(1) * x.prod(1) + (x > 2).any(1) + (x > -1).all(1)
    ),
    "scalar": lambda x, **_: x.sum() / 4,
    "argmax": lambda x, **_: x.argmax(-1) + 8 * x.argmin(-1),
    "cumsum": lambda x, **_: mx.cumsum(x, 1) + 2 * mx.cumsum(x, 2, reverse=True, inclusive=False),
    "sort": lambda x, **_: mx.sort(x) + 2 * mx.sort(x, 1),
    "softmax": lambda x, **_: mx.softmax(x, axis=-1) + mx.softmax(x, axis=1),
    "embedding": lambda ids, **_: w(7, 4)[ids],
    "indexing": lambda x, ids, **_: x[:, ids[0]] + x[1, ids, ids][..., None],
    "indexing_booleans": lambda ids, **_: mx.array(WINDOW)[ids],
    "along_axis": lambda x, ids, **_: mx.take_along_axis(x, ids[..., None], axis=1),
    "repeat": lambda x, **_: mx.repeat(x, 3, axis=1) + mx.tile(x, (1, 3, 1)),
    "stack": lambda x, **_: mx.stack([x, x[:, ::-1], mx.zeros_like(x)], axis=-1).flatten(-2),
    "empty_piece": lambda x, **_: mx.concatenate([x[:, :0] * 2, x], axis=1),
    "constant_piece": lambda at, **_: mx.concatenate([at * 1.0, mx.array([0.5, 1.25])])[1:] * at,
    "choice_of_scalars": lambda x, **_: mx.where(x > 0, 0.5, -2),
    "pad_edge": lambda x, **_: mx.pad(x, [(0, 0), (2, 1), (1, 0)], mode="edge"),
    "pad_integers": lambda ids, **_: mx.pad(ids, [(0, 0), (2, 1)], constant_values=9),
    "assignment": lambda x, **_: assigned(x),
    "dynamic_slice": lambda x, at, **_: mx.slice(x, at, (1,), (2, 3, 5)),
    "dynamic_update": lambda x, at, **_: mx.slice_update(x, x[:, 4:] * 2, at, (1,)),
    "dynamic_update_of_one": lambda x, at, **_: mx.slice_update(x, x[:, 5:] * 2, at, (1,)),
    "unchanged": lambda x, **_: x,
}


def declare(cases, inputs=INPUTS):
    return Component(
        name="cases",
        function=lambda **given: {f"out_{name}": case(**given) for name, case in cases.items()},
        inputs={name: Port(value.shape, dtype=value.dtype.name) for name, value in inputs.items()},
        outputs={f"out_{name}": "" for name in cases},
        usage="",
    )


@pytest.fixture(scope="module", params=["fp32", "fp16"])
def results(request, tmp_path_factory):
    component = declare(CASES)
    with predicting():
        got = export([component], tmp_path_factory.mktemp("cases"), request.param).call("cases", INPUTS)
    return request.param, got, in_mlx(component, INPUTS)


@pytest.mark.parametrize("case", CASES)
def test_matches_mlx(case, results):
    precision, got, wanted = results[0], results[1][f"out_{case}"], results[2][f"out_{case}"]
    assert wanted.size == 1 or wanted.astype(float).std() > 0.01
    assert got.shape == (wanted.shape or (1,))
    # Float16 has eleven bits, and a case rounds a few times.
    bound = {"fp32": 1e-5, "fp16": 1e-2}[precision] * max(1, np.abs(wanted).max())
    np.testing.assert_allclose(got, wanted, rtol=0, atol=bound)


def kinds(folder):
    return [kind for kind, *_ in Evaluator(folder / "cases.mlpackage").steps]


@pytest.mark.parametrize(
    ("case", "expected"),
    [("linear", ["linear"]), ("conv", ["conv"]), ("transposed_grouped", ["conv_transpose"])],
)
def test_a_layer_is_one_operation(case, expected, tmp_path):
    export([declare({case: CASES[case]}, {"x": INPUTS["x"]})], tmp_path)
    assert [kind for kind in kinds(tmp_path) if kind not in ("transpose", "identity")] == expected


@pytest.mark.parametrize("case", [name for name in CASES if name.startswith("attention") and "shared" not in name])
def test_attention_is_fused(case, tmp_path):
    export([declare({case: CASES[case]})], tmp_path)
    assert kinds(tmp_path).count("scaled_dot_product_attention") == 1
    assert not {"matmul", "softmax"} & set(kinds(tmp_path))


@pytest.mark.parametrize(
    ("case", "words"),
    [
        (lambda x, **_: mx.partition(x, 2), "Partition"),
        (lambda x, **_: mx.contiguous(x[:, ::2]), "Contiguous"),
        (lambda x, **_: mx.fft.rfft(x).real, "FFT"),
        (lambda x, **_: mx.cummax(x, 1), "Scan .* other than as a running sum"),
        (lambda x, **_: x.reshape(2, 2, 3, 2, 2, 2).sum(1), "Reshape .* more than 5 axes"),
    ],
)
def test_what_has_no_translation_is_named(case, words, tmp_path):
    with pytest.raises(SpeechError, match=f"primitive {words}"):
        export([declare({"bad": case})], tmp_path)
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("precision", ["fp32", "fp16"])
def test_masks_are_finite(precision, tmp_path):
    cases = {name: case for name, case in CASES.items() if name.startswith("attention")}
    cases["all_masked"] = lambda x, at, **_: attention(x, mx.where(mx.arange(6) > at + 9, 0, -mx.inf))
    with predicting():
        got = export([declare(cases)], tmp_path, precision).call("cases", INPUTS)
    assert all(np.isfinite(value).all() for value in got.values())
    floats = [value for value in Evaluator(tmp_path / "cases.mlpackage").constants.values() if value.dtype.kind == "f"]
    assert max(np.abs(value).max() for value in floats) == 1e4


def test_positions_survive_float16(tmp_path):
    """Past 256, float16 holds an angle to a quarter of a radian; past 2048 it skips positions."""
    inputs = {"x": normal("x", (1, 2, 1, 64)), "at": INPUTS["at"]}
    component = declare(
        {"rope": lambda x, at: mx.fast.rope(x, 64, traditional=False, base=1e4, scale=1, offset=at[0])}, inputs
    )
    steps = [inputs | {"at": [position]} for position in (*range(300), 2049, 5001)]
    assert worst_error(export([component], tmp_path, "fp16"), component, steps) < 5e-3


def test_norms_survive_float16(tmp_path):
    """These squares are past float16's range."""
    inputs = {"x": normal("x", (1, 3, 768), 300)}
    component = declare(
        {"rms": lambda x: mx.fast.rms_norm(x, None, 1e-6), "layer": lambda x: mx.fast.layer_norm(x, None, None, 1e-5)},
        inputs,
    )
    assert worst_error(export([component], tmp_path, "fp16"), component, [inputs]) < 1e-2
    assert "layer_norm" in kinds(tmp_path)
