import functools

import pytest

import mlx_engines
from tests.models.indextts import twin as twins

pytest.register_assert_rewrite("tests.models.indextts.checks")


@pytest.fixture(scope="package")
def twin(tmp_path_factory):
    """A small checkpoint, by version."""
    return functools.cache(lambda version: twins.write(tmp_path_factory.mktemp("indextts"), version))


@pytest.fixture(scope="package")
def shared(twin):
    """A loaded twin, for tests that change nothing in it."""
    return functools.cache(lambda version: mlx_engines.load(twin(version), quantize="fp32"))
