import pytest

from tests.models.gpt_sovits import twin_text as gpt_sovits_text
from tests.unit.g2p.gpt_sovits.cases import build


@pytest.fixture(scope="package")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gpt-sovits-text")
    gpt_sovits_text.write(folder)
    return folder


@pytest.fixture(scope="package")
def tokenizer(models):
    """With the twin's tagger, and no G2PW."""
    return build(models)
