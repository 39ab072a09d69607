import functools

import pytest

import mlx_engines
from tests.models.kokoro import twin


@pytest.fixture(scope="session")
def kokoro_twin(tmp_path_factory):
    """The folder of a variant. Tests that change one copy it first."""
    return functools.cache(lambda variant="onnx": twin.write(tmp_path_factory.mktemp(f"kokoro-{variant}"), variant))


@pytest.fixture(scope="session")
def kokoro(kokoro_twin):
    return mlx_engines.load(kokoro_twin(), quantize="fp32")
