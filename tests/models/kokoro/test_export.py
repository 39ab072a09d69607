"""The CoreML functions have a fixed length, and the norms must see only a segment's own frames."""

import mlx.core as mx
import numpy as np

import mlx_engines
from mlx_engines.runtime import worker
from tests.models.kokoro import checks
from tests.support.packages import components_of, export, worst_error
from tests.support.parity import assert_same_audio, committed
from tests.support.values import normal


def test_a_padded_segment_gives_upstreams_audio(kokoro_twin):
    vocoder = components_of(mlx_engines.fetch_model(kokoro_twin(), quantize="fp32"))["vocoder"]
    theirs = checks.of_request(committed("kokoro"), "plain")
    given = theirs | {"text": theirs["text"].repeat(theirs["frames"], axis=1), "style": theirs["timbre"][None]}
    inputs = {
        name: np.pad(given[name], [(0, 0), (0, port.shape[1] - given[name].shape[1]), (0, 0)])
        for name, port in vocoder.inputs.items()
        if name != "count"
    } | {"count": theirs["frames"].sum(keepdims=True).astype(np.int32)}
    audio = worker.run(lambda: np.array(vocoder.function(**{key: mx.array(x) for key, x in inputs.items()})["audio"]))
    assert_same_audio(audio[:, : inputs["count"][0] * vocoder.facts["hop"]], theirs["audio"])


def test_the_sources_package_computes_its_function(kokoro_twin, tmp_path):
    source = components_of(mlx_engines.fetch_model(kokoro_twin(), quantize="fp32"))["source"]
    inputs = {name: normal(name, port.shape, 100 if name == "pitch" else 1) for name, port in source.inputs.items()}
    assert worst_error(export([source], tmp_path), source, [inputs]) <= 1e-4
