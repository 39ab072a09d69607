"""Running exported packages: with CoreML on a Mac, and with the evaluator anywhere else."""

import sys
from contextlib import contextmanager
from unittest import mock

import mlx.core as mx
import numpy as np

from mlx_engines.bundles.bundle import Bundle
from mlx_engines.loading import registry
from mlx_engines.loading.coreml import trace
from mlx_engines.loading.coreml.write import write_components
from mlx_engines.nn.export.declare import NEXT
from mlx_engines.runtime import coreml as runtime
from tests.support.mil.evaluator import Evaluator

HAS_COREML = sys.platform == "darwin"


def in_this_process():
    """So that a test's stand-ins reach the code that would run in the helper."""
    return mock.patch.object(runtime, "in_helper", lambda factory: factory)


@contextmanager
def predicting():
    if HAS_COREML:
        yield
        return
    with (
        mock.patch.object(runtime, "load_function", lambda package, function, units: Evaluator(package, function)),
        mock.patch.object(runtime, "check_platform", lambda *_: None),
        in_this_process(),
    ):
        yield


class Predicting:
    """A factory for the helper process, which predicts there as `predicting` does here."""

    def __init__(self, factory):
        self._factory = factory
        self._context = None

    def __call__(self, *arguments):
        if self._context is None:
            self._context = predicting()
            self._context.__enter__()
        return self._factory(*arguments)


def components_of(path):
    """A bundle's declarations, by name."""
    bundle = Bundle.open(path)
    return {own.name: own for own in trace.declared(registry.SPECS[bundle.manifest.engine], bundle)}


def export(components, folder, quantize="fp32", compute=None):
    """Packages for declarations that belong to no engine."""
    return runtime.Packages(folder, write_components(components, folder, quantize, compute or {}, "", ""), "cpu")


def opened(folder):
    return runtime.Packages.open(folder, "cpu")


def in_mlx(component, inputs):
    ports = {**component.inputs, **component.state, **component.mlstate}
    results = component.function(**{name: mx.array(np.asarray(inputs[name], ports[name].dtype)) for name in ports})
    return {name: np.array(value) for name, value in results.items()}


def worst_error(packages, component, steps):
    """Against MLX, over every output of several calls. Each side carries its own state."""
    ours = theirs = {name: np.zeros(port.shape, port.dtype) for name, port in component.state.items()}
    worst = 0.0
    for inputs in steps:
        with predicting():
            got = packages.call(component.name, inputs | ours)
        wanted = in_mlx(component, inputs | theirs)
        assert got.keys() == wanted.keys()
        for name, value in wanted.items():
            assert got[name].shape == (value.shape or (1,)), name
            assert np.isfinite(got[name]).all(), name
            worst = max(worst, np.abs(got[name].astype(np.float64) - value).max())
        ours, theirs = ({name: side[NEXT + name] for name in component.state} for side in (got, wanted))
    return worst


def decoded(packages, name, streamed, fixed=None):
    """A whole utterance through an audio decoder, driven by its description alone."""
    with predicting():
        stream = runtime.AudioStream(packages, name, **fixed or {})
        return np.concatenate([stream.feed(**streamed), stream.finish()])


def snr(ours, reference):
    return 10 * np.log10(np.square(reference).sum() / np.square(ours - reference).sum())
