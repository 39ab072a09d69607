from functools import cache

import pytest

import mlx_engines
from tests.models.voxcpm import twin


@pytest.fixture(scope="session")
def twins(tmp_path_factory):
    return cache(lambda variant="2": twin.write(tmp_path_factory.mktemp("voxcpm"), variant))


@pytest.fixture(scope="session")
def loras(tmp_path_factory, twins):
    return cache(lambda variant="2": twin.write_lora(tmp_path_factory.mktemp("lora"), twins(variant)))


@pytest.fixture(scope="session")
def models(twins, loras):
    load = cache(lambda folder: mlx_engines.load(folder, quantize="fp32"))
    return lambda variant, lora=False: load((loras if lora else twins)(variant))


@pytest.fixture(scope="session")
def tts(models):
    return models("2")
