import pytest

import mlx_engines
from tests.models.fish import twin


@pytest.fixture(scope="package")
def checkpoint(tmp_path_factory):
    return twin.write(tmp_path_factory.mktemp("fish-twin"))


@pytest.fixture(scope="package")
def bundle(checkpoint):
    return mlx_engines.fetch_model(checkpoint, quantize="fp32")


@pytest.fixture(scope="package")
def fish(bundle):
    return mlx_engines.load(bundle)
