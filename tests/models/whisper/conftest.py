import pytest

import mlx_engines


@pytest.fixture(scope="package")
def tiny():
    return mlx_engines.load_recognizer("whisper-tiny", quantize="fp32")
