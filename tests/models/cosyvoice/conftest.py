import functools

import pytest

import mlx_engines
from tests.models.cosyvoice import twin as twins


@pytest.fixture(scope="package")
def twin(tmp_path_factory):
    """A small checkpoint, by variant."""
    return functools.cache(lambda variant: twins.write(tmp_path_factory.mktemp("cosyvoice"), variant))


@pytest.fixture(scope="package")
def shared(twin):
    """A loaded twin, for tests that change nothing in it."""
    return functools.cache(lambda variant: mlx_engines.load(twin(variant), quantize="fp32"))
