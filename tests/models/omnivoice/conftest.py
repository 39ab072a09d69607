import pytest

import mlx_engines
from tests.models.omnivoice import cases, twin


@pytest.fixture(scope="session")
def source(tmp_path_factory):
    return twin.write(tmp_path_factory.mktemp("twin"))


@pytest.fixture(scope="session")
def tts(source):
    return mlx_engines.load(source, quantize="fp32")


@pytest.fixture(scope="session")
def clips(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")
    return {name: cases.write_clip(name, folder) for name in cases.CLIPS}
