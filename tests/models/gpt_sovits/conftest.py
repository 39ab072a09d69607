from functools import cache

import pytest

import mlx_engines
from tests.models.gpt_sovits import twin as gpt_sovits


@pytest.fixture(scope="session")
def twins(tmp_path_factory):
    """Each variant's folder. They share their base models."""
    root = tmp_path_factory.mktemp("gpt-sovits")
    return cache(lambda variant: gpt_sovits.write(root / variant, variant, root=root))


@pytest.fixture(scope="session")
def models(twins):
    return cache(lambda variant: mlx_engines.load(twins(variant), quantize="fp32"))
