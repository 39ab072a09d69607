import functools
import warnings

import pytest

import mlx_engines
from tests.support.compute import PATHS, on_path
from tests.support.packages import predicting


@pytest.fixture(params=PATHS)
def path(request):
    with on_path(request.param):
        yield request.param


@pytest.fixture(autouse=True)
def quiet_and_predicting():
    """Twins seldom stop by themselves, and off a Mac the evaluator runs CoreML packages."""
    with warnings.catch_warnings(), predicting():
        warnings.filterwarnings("ignore", ".*cut off", mlx_engines.SpeechWarning)
        yield


@pytest.fixture(scope="session")
def bundle_of(tmp_path_factory):
    twin = functools.cache(lambda case: case.write_twin(tmp_path_factory.mktemp(case.engine)))
    return functools.cache(lambda case, quantize="int8": mlx_engines.fetch_model(twin(case), quantize=quantize))


@pytest.fixture(scope="session")
def loaded(bundle_of):
    @functools.lru_cache(4)
    def load(case, path):
        with on_path(path):
            return mlx_engines.load(case.engine, model=bundle_of(case))

    return load


@pytest.fixture
def tts(case, path, loaded):
    """The case's twin in INT8, on each compute path."""
    return loaded(case, path)
