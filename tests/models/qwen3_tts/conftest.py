import functools

import pytest

import mlx_engines
from tests.models.qwen3_tts import twin as twins


@pytest.fixture(scope="package")
def twin(tmp_path_factory):
    """A small checkpoint, by variant."""
    return functools.cache(lambda variant: twins.write(tmp_path_factory.mktemp("qwen3-tts"), variant))


@pytest.fixture
def load(twin):
    return lambda variant, **options: mlx_engines.load(twin(variant), **{"quantize": "fp32", **options})
