"""Upstream's package, run afresh: on the small twins for the committed outputs, and on full ones."""

import shutil

import numpy as np
import pytest

import mlx_engines
from tests.models.voxcpm import cases, checks, twin
from tests.models.voxcpm.environment import VOXCPM
from tests.support.parity import check_committed

pytestmark = [pytest.mark.reference, pytest.mark.parametrize("variant", twin.VARIANTS)]


def upstream(folder, variant, out, *lora):
    VOXCPM.run("tests.models.voxcpm.reference", folder, variant, out / "results.npz", *lora)
    with np.load(out / "results.npz") as file:
        return dict(file)


def test_the_committed_outputs_are_upstreams(variant, twins, loras, models, tmp_path, regenerate):
    results = upstream(twins(variant), variant, tmp_path, loras(variant))
    check_committed(f"voxcpm-{variant}", checks.thinned(results), regenerate)
    for name, sample in cases.SAMPLES[variant].items():
        tts, theirs = models(variant, sample.lora), checks.of_sample(results, name)
        checks.check_teacher_forced(tts, theirs, name)
        checks.check_speech(tts, sample, theirs, name)


def test_at_full_size(variant, tmp_path, data_dir, checkpoints):
    """With `--checkpoint voxcpm-2=FOLDER`, on released weights. Version 2 takes 11 GB of memory."""
    folder = checkpoints.get(f"voxcpm-{variant}") or twin.write(tmp_path, variant, full=True, data=data_dir)
    try:
        results = upstream(folder, variant, tmp_path)
        tts = mlx_engines.load(mlx_engines.convert("voxcpm", folder, output=tmp_path / "bundle", quantize="fp32").path)
        checks.check_tokenizer(tts, results)
        checks.check_modules(tts, results)
        for name, sample in cases.FULL.items():
            checks.check_teacher_forced(tts, checks.of_sample(results, name), name)
            checks.check_speech(tts, sample, checks.of_sample(results, name), name)
    finally:
        shutil.rmtree(tmp_path)  # up to 14 GB
