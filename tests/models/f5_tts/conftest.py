from functools import cache

import pytest

import mlx_engines
from tests.models.f5_tts import cases, twin


@pytest.fixture(scope="session")
def twins(tmp_path_factory):
    return cache(lambda variant="v1-base": twin.write(tmp_path_factory.mktemp("twin"), variant))


@pytest.fixture(scope="session")
def models(twins):
    return cache(lambda variant: mlx_engines.load(twins(variant), quantize="fp32"))


@pytest.fixture(scope="session")
def tts(models):
    return models("v1-base")


@pytest.fixture(scope="session")
def clips(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")
    return {name: cases.write_clip(name, folder) for name in cases.CLIPS}
