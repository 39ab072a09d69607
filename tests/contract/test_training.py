"""Every engine with a recipe can be fine-tuned from a packed base, and the result speaks."""

from fnmatch import fnmatchcase
from functools import partial

import numpy as np
import pytest
from safetensors.numpy import load_file

import mlx_engines
from mlx_engines.bundles.bundle import Bundle
from mlx_engines.loading import registry
from mlx_engines.synthesis.tts import load_bundle
from mlx_engines.tasks.finetuning import sample
from tests.contract.cases import all_cases
from tests.models.whisper.cases import CLIPS, SENTENCES
from tests.support.compute import on_path, without_compiling
from tests.support.training import base_of, student_of, write_clips

ENGINES = [
    pytest.param(name, marks=pytest.mark.xdist_group(name)) for name, spec in registry.SPECS.items() if spec.training
]


def trainable(engine, bundle_of):
    """The engine's first case that its recipe takes, with its bundle and all its parts."""
    for case in all_cases():
        if case.engine == engine:
            bundle = Bundle.open(bundle_of(case))
            try:
                return case, bundle, case.spec.training.load().parts(bundle)
            except mlx_engines.InputError:
                continue
    raise AssertionError(f"none of {engine}'s cases can be trained")


@pytest.mark.parametrize("engine", ENGINES)
def test_lora_reaches_every_part_and_the_result_speaks(engine, bundle_of, tmp_path, monkeypatch):
    case, base, parts = trainable(engine, bundle_of)
    # The sample is cloned from the clip, and the first is too short for some engines.
    number = 2 if case.spec.cloning and case.spec.cloning(base).min_seconds > 1 else 0
    data = write_clips(tmp_path / "data", (CLIPS[number], SENTENCES[number]))
    quick = {name: value for name, value in case.options.items() if not name.startswith("voice")}

    def load_quick(spec, bundle, *rest):
        tts = load_bundle(spec, bundle, *rest)
        tts.synthesize = partial(tts.synthesize, **quick)
        return tts

    monkeypatch.setattr(sample, "load_bundle", load_quick)
    options = {"model": base.path, "parts": [part.name for part in parts], "language": "en", "learning_rate": 1e-3}
    with on_path("gpu"), without_compiling():
        report = mlx_engines.finetune(engine, data, tmp_path / "tuned", steps=1, sample=case.texts[0], **options)

    assert np.isfinite(report.losses).all()
    assert mlx_engines.read_audio(report.sample).samples.std() > 0
    trained = load_file(report.adapter)
    for part in parts:
        moved = [trained[name].any() for name in trained if name.endswith("lora_b") and matches(name, part)]
        assert np.mean(moved) > 0.9, part.name
    tuned = Bundle.open(report.path).manifest
    assert (tuned.license, tuned.files.get("NOTICE")) == (base.manifest.license, base.manifest.files.get("NOTICE"))


def matches(name, part):
    return any(fnmatchcase(name.removesuffix(".lora_b"), pattern) for pattern in part.lora)


@pytest.mark.parametrize("engine", ENGINES)
def test_full_training_finds_each_tensor_that_it_names(engine, bundle_of):
    _, bundle, parts = trainable(engine, bundle_of)
    if whole := [part.name for part in parts if part.full]:
        assert all(student_of(base_of(bundle.path, whole, full=True)).names.values())
