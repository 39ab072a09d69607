"""Against the reference itself: the small twins' committed outputs, text, a trainer's file, and full size."""

import json
import random
import shutil
from pathlib import Path

import numpy as np
import pytest

import mlx_engines
from mlx_engines.bundles.bundle import Bundle
from mlx_engines.g2p.models.f5_tts import F5Tokenizer
from tests.models.f5_tts import cases, twin
from tests.models.f5_tts.comparison import END_TO_END, MODULES, check, job_of, reference_outputs
from tests.support.others_environment import OTHERS
from tests.support.parity import check_committed

pytestmark = pytest.mark.reference
AT_FULL_SIZE = ("english", "edit")


def check_all(source, expected, clips, names, *, full):
    tts = mlx_engines.load(source, quantize="fp32")
    failures = []  # all of them, since a run takes minutes
    for name in (*MODULES, *names):
        try:
            check(tts, name, expected, clips, full=full)
        except AssertionError as error:
            failures.append(f"{name}: {error}")
    assert failures == []


def test_small_twins(twins, clips, tmp_path, regenerate):
    sources, fresh = {variant: twins(variant) for variant in twin.VARIANTS}, {}
    for variant, outputs in reference_outputs(sources, tmp_path, full=False).items():
        check_all(sources[variant], outputs, clips, END_TO_END, full=False)
        fresh |= {f"{variant}/{name}": cases.thinned(value) for name, value in outputs.items()}
    check_committed("f5-tts", fresh, regenerate)


def test_tokens_of_other_engines_sentences_and_of_random_text(tmp_path):
    """The vocabulary is made of all that upstream gives, so no difference can hide as an unknown token."""
    files = sorted(Path(__file__).parents[2].glob("unit/g2p/*/sentences.txt"))
    texts = [line for file in files for line in file.read_text("utf-8").splitlines() if line]
    chance = random.Random(1)
    pieces = [*"aBc19 .,;:-_+#&%'\"(“é。，你好不一行", "银行", "一个", "C++", "word", "..."]
    texts += ["".join(chance.choices(pieces, k=12)) + "a" for _ in range(3000)]
    (path := tmp_path / "texts.json").write_text(json.dumps(texts))
    OTHERS.run("tests.models.f5_tts.reference_text", path)
    expected = json.loads(path.read_text())
    tokenizer = F5Tokenizer(["unknown", *sorted({token for own in expected for token in own})])
    found = [[tokenizer.tokens[id] for id in tokenizer.encode([text], "en").ids] for text in texts]
    wrong = [(text, ours, theirs) for text, ours, theirs in zip(texts, found, expected, strict=True) if ours != theirs]
    # Text without a letter or a digit gives no ids.
    wrong = [own for own in wrong if own[1] or any(map(str.isalnum, own[0]))]
    print(f"T0: {len(texts)} texts, {len(wrong)} differ")
    assert wrong == []


def test_a_trainers_checkpoint_gives_its_moving_average(twins, tmp_path):
    folder = shutil.copytree(twins(), tmp_path / "project")
    twin.model_file(folder, "v1-base").unlink()
    saved = twin.model_file(folder, "v1-base").with_name("model_last.pt")
    OTHERS.run("tests.models.f5_tts.reference_training", saved, json.dumps(job_of(twins(), "v1-base", full=False)))
    trained, plain = (Bundle.open(mlx_engines.fetch_model(path, quantize="fp32")) for path in (saved, twins()))
    assert trained.manifest.files == plain.manifest.files


@pytest.mark.parametrize("variant", twin.VARIANTS)
def test_full_size(variant, clips, data_dir, tmp_path, monkeypatch):
    monkeypatch.setenv("MLX_ENGINES_HOME", str(tmp_path / "home"))
    try:
        source = twin.write(tmp_path / "twin", variant, full=True, data=data_dir)
        expected = reference_outputs({variant: source}, tmp_path, full=True, names=AT_FULL_SIZE)[variant]
        assert np.abs(expected["velocity"][0] - expected["velocity"][1]).mean() > 0.01
        check_all(source, expected, clips, AT_FULL_SIZE, full=True)
    finally:
        shutil.rmtree(tmp_path)


def test_released_weights(checkpoints, clips, tmp_path):
    if "f5-tts" not in checkpoints:
        pytest.skip("give v1's file, with vocab.txt and vocos-mel-24khz/ beside it: --checkpoint f5-tts=PATH")
    source = checkpoints["f5-tts"]
    expected = reference_outputs({"v1-base": source}, tmp_path, full=True, names=AT_FULL_SIZE)["v1-base"]
    check_all(source, expected, clips, AT_FULL_SIZE, full=True)
