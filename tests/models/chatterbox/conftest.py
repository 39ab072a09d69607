import functools

import pytest

import mlx_engines
from tests.models.chatterbox import twin as twins


@pytest.fixture(scope="package")
def twin(tmp_path_factory):
    """A variant's small checkpoint."""
    return functools.cache(lambda variant="english": twins.write(tmp_path_factory.mktemp(variant), variant))


@pytest.fixture(scope="package")
def loaded(twin):
    return functools.cache(lambda variant="english": mlx_engines.load(twin(variant), quantize="fp32"))


@pytest.fixture
def released(data_dir):
    if not data_dir:
        pytest.skip("needs the released tokenizer files, under --data")
    return data_dir
