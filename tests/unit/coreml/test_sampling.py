"""Sampling inside a package, against MLX's own sampler."""

import mlx.core as mx
import numpy as np
import pytest

from mlx_engines.generation.sampling import choose, keep_top_k
from mlx_engines.nn.export.declare import Component, Port
from mlx_engines.nn.export.sampling import choose_by_cdf
from tests.support.packages import export, predicting
from tests.support.values import normal

SIZE = 2024
SAMPLER = Component(
    name="sampler",
    function=lambda **inputs: {"id": choose_by_cdf(**inputs)},
    inputs={
        "logits": Port((SIZE,), wide=True),
        "temperature": Port((1,), wide=True),
        "top_k": Port((1,), dtype="int32"),
        "uniform": Port((1,), wide=True),
    },
    outputs={"id": ""},
    usage="",
)


@pytest.fixture(scope="module", params=["fp32", "fp16"])
def sample(request, tmp_path_factory):
    packages = export([SAMPLER], tmp_path_factory.mktemp("sampler"), request.param)

    def call(logits, temperature, top_k, uniform):
        inputs = {"logits": logits, "temperature": [temperature], "top_k": [top_k], "uniform": [uniform]}
        with predicting():
            return packages.call("sampler", inputs)["id"].item()

    return call


@pytest.mark.parametrize(
    ("temperature", "top_k"), [(0, 80), (1e-9, 0), (0.6, 80), (1, 1), (1, 2), (10, 0), (1, SIZE), (1, SIZE + 9)]
)
def test_a_key_chooses_what_it_does_in_mlx(temperature, top_k, sample):
    found, wanted = [], []
    for seed in range(40):
        logits, key = normal(f"logits {seed}", (SIZE,), 2), mx.random.key(seed)
        found.append(sample(logits, temperature, top_k, mx.random.uniform(key=key).item()))
        wanted.append(choose(keep_top_k(mx.array(logits)[None], top_k), temperature, key).item())
    assert found == wanted
    assert len(set(wanted)) > 30


def test_the_ends_of_the_range_take_only_ids_that_were_kept(sample):
    logits = np.zeros(SIZE, np.float32)
    logits[[7, 90, 1500]] = 3, 4, 3  # a tie with the k-th stays in
    assert [sample(logits, 1, 2, uniform) for uniform in (0, 0.5, 1)] == [7, 90, 1500]
