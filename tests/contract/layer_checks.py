"""What every network must allow. Each check takes the network, and a function that runs all its parts."""

import hashlib
from collections import Counter
from contextlib import ExitStack
from unittest import mock

import mlx.core as mx
import mlx.optimizers
import numpy as np
from mlx import nn
from mlx.utils import tree_flatten

from mlx_engines.nn.weights import Packed, loading
from mlx_engines.runtime import worker
from tests.support.graphs import refused_by_metal, trace
from tests.support.layers import floats, recording_calls


def _digests(arrays):
    """By value alone: a layer may reshape its tensor, or hold token ids as integers."""
    values = (np.array(x if x.dtype == mx.uint32 else x.astype(mx.float32)) for x in arrays)
    return Counter(hashlib.sha256(np.ascontiguousarray(value)).digest() for value in values)


def check_parameters(loaded):
    """`parameters()` is the bundle's tensors, each once, and nothing else."""

    def check():
        names = list(loaded.bundle.manifest.tensors)
        ours = _digests(x for _, x in tree_flatten(loaded.network.parameters()))
        with loading(loaded.bundle, packed=False) as weights:
            expanded = [weights.array(name) for name in names]
        with loading(loaded.bundle, packed=loaded.compute.packed) as weights:
            stored = [weights.matrix(name) for name in names]
        for name, whole, matrix in zip(names, expanded, stored, strict=True):
            forms = [[whole]] + ([[matrix.words, matrix.scales, matrix.biases]] if isinstance(matrix, Packed) else [])
            held = next((form for form in map(_digests, forms) if form <= ours), None)
            assert held, f"{name} is no parameter"
            ours -= held
        assert not ours

    worker.run(check)


def calls_of(network, run):
    with recording_calls(network) as calls:
        run()
    assert len(calls) > 20
    return calls


def check_float16(network, calls):
    """With float32 weights, each layer that is given float16 returns it. With float16 weights, every layer does."""

    def check():
        wrong = set()
        for half_weights in (False, True):
            if half_weights:
                network.set_dtype(mx.float16)
            for call in calls:
                first = next(iter(call.arguments[0]))
                if not isinstance(first, mx.array) or first.dtype == mx.complex64:
                    continue  # its input is the host's, or a spectrum, which MLX has in one width only
                if half_weights or floats(first):
                    results = call.again(lambda x: x.astype(mx.float16))
                    wrong |= {type(call.layer).__name__ for x in results if x.dtype != mx.float16}
        assert wrong == set()

    worker.run(check)


def check_gradient_step(network, calls):
    """One step of gradient descent on all that was run lowers the mean square of its outputs."""
    outermost = [call for call in calls if call.outermost]

    def loss():
        return sum(mx.square(x).mean() for call in outermost for x in call.again())

    def check():
        before, gradients = nn.value_and_grad(network, loss)()
        sizes = {name: mx.square(gradient).sum().item() for name, gradient in tree_flatten(gradients)}
        assert [name for name, size in sizes.items() if not np.isfinite(size)] == []
        reached = sum(size > 0 for size in sizes.values()) / len(sizes)
        # Small enough for the loss to be nearly linear: it should then fall by a thousandth.
        mlx.optimizers.SGD(1e-3 * before.item() / sum(sizes.values())).update(network, gradients)
        fall = 1 - loss().item() / before.item()
        print(f"{reached:.0%} of {len(sizes)} parameters have a gradient; the loss falls by {fall:.1e}")
        assert 0.5e-3 < fall < 1.5e-3
        assert reached > 0.6

    worker.run(check)


def check_metal_refuses_nothing(run):
    """Looks into every graph before it is evaluated."""
    primitives, busy = [], []

    def inspected(original):
        def evaluate(*trees, **named):
            arrays = [leaf for _, leaf in tree_flatten(list(trees)) if isinstance(leaf, mx.array)]
            if arrays and not busy:
                busy.append(True)
                primitives.extend(trace(lambda _: arrays, mx.array(0)))
                busy.pop()
            return original(*trees, **named)

        return evaluate

    with ExitStack() as undo:
        for owner, name in ((mx, "eval"), (mx, "async_eval"), (np, "array")):
            undo.enter_context(mock.patch.object(owner, name, inspected(getattr(owner, name))))
        undo.enter_context(mock.patch.object(mx, "contiguous", lambda x: x))  # a copy, which MLX cannot export
        run()
    assert {"QuantizedMatmul", "Convolution"} <= {primitive["name"] for primitive in primitives}
    assert refused_by_metal(primitives) == []
