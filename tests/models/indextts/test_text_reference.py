"""The tokenizers against Mizuoto. With --data, on the released vocabularies in its folder `indextts`."""

import json
import random

import numpy as np
import pytest

from tests.models.indextts import cases_text, checks_text, twin_text
from tests.models.indextts.environment import INDEXTTS
from tests.support.parity import check_committed

pytestmark = pytest.mark.reference
ROWS = {"2": 12_001, "2.5": 60_510}


def run(folder, vocabularies, version, texts, mode="normalized"):
    (folder / "texts.json").write_text(json.dumps(texts))
    arguments = (folder / "out.npz", vocabularies, version, folder / "texts.json", mode)
    INDEXTTS.run("tests.models.indextts.reference_text", *arguments)
    with np.load(folder / "out.npz") as file:
        return dict(file)


@pytest.fixture(params=ROWS)
def released(request, data_dir, tmp_path):
    version, name = request.param, twin_text.NAMES[request.param]
    if not data_dir or not (vocabulary := data_dir / "indextts" / name).exists():
        pytest.skip(f"needs --data, with indextts/{name}")
    return version, vocabulary.parent, checks_text.converted(version, vocabulary, ROWS[version], tmp_path / "bundle")


@pytest.mark.parametrize("version", ROWS)
def test_small_vocabularies_give_the_committed_ids(version, tmp_path, regenerate):
    twin_text.write_text(tmp_path, version)
    check_committed(f"indextts-ids-{version}", run(tmp_path, tmp_path, version, cases_text.texts(version)), regenerate)


def test_released_vocabularies(released, tmp_path):
    version, folder, tokenizer = released
    checks_text.check_ids(tokenizer, version, run(tmp_path, folder, version, cases_text.texts(version)))


def test_released_vocabularies_on_random_text(released, tmp_path):
    """Words, runs of one character and rare Han characters, where two ways of merging would part if they could."""
    version, folder, tokenizer = released
    draw, texts = random.Random(0), []
    cases = [case for case in cases_text.texts(version) if "<" not in case[1] and not any(map(str.isdigit, case[1]))]
    for _ in range(5000):
        language, source = draw.choice(cases)
        pieces = []
        for _ in range(draw.randint(2, 12)):
            start = draw.randrange(len(source))
            run_of_one, han = draw.choice(source) * draw.randint(1, 9), chr(draw.randint(0x4E00, 0x9FA5))
            pieces.append(draw.choice([source[start : start + draw.randint(1, 12)], run_of_one, han]))
        texts.append((language, f"a{''.join(pieces)}a"))
    fresh = run(tmp_path, folder, version, texts, "raw")
    for index, (language, text) in enumerate(texts):
        # Upstream passes its unknown token, 2, on to the GPT. We leave it out, with a warning.
        expected = [token for token in fresh[f"ids{index}"].tolist() if version == "2.5" or token != 2]
        assert list(tokenizer.encode([text], language).ids) == expected, text
