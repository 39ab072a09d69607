"""Piper against piper-tts itself, at full size."""

import numpy as np
import pytest

import mlx_engines
from mlx_engines.bundles import catalog
from tests.models.piper import cases, checks
from tests.models.piper import twin as twins
from tests.support.environments import PIPER
from tests.support.parity import check_committed

pytestmark = pytest.mark.reference


def run(folder, command, *arguments):
    print(PIPER.run("tests.models.piper.reference", command, folder / "out.npz", *arguments), end="")
    with np.load(folder / "out.npz") as file:
        return dict(file)


def download(voice):
    model, _config = (file.fetch() for file in catalog.find(voice).files.values())
    return model


@pytest.mark.parametrize("size", ["small", "full"])
@pytest.mark.parametrize("variant", twins.VARIANTS)
def test_twins(variant, size, tmp_path, regenerate):
    twin, exported = twins.write(tmp_path, variant, full=size == "full"), tmp_path / "exported.onnx"
    fresh = run(tmp_path, "twin", twin, variant, size, exported)
    if size == "small":
        check_committed(f"piper-{variant}", fresh, regenerate)
    for checkpoint in (twin, exported):
        tts = mlx_engines.load(checkpoint, quantize="fp32")
        checks.check_twin_modules(tts, fresh)
        checks.check_twin_audio(tts, fresh)


@pytest.mark.parametrize("voice", checks.VOICES)
def test_released_voices(voice, tmp_path, regenerate, checkpoints):
    check_committed(voice, run(tmp_path, "released", download(voice), cases.SPOKEN), regenerate)
    model, texts = checkpoints.get("piper") or download(voice), cases.SENTENCES[::6]
    fresh = run(tmp_path, "released", model, *texts)
    checks.check_ids(model, fresh)
    checks.check_audio(model, texts, fresh, checks.BOUNDS.get(voice, 1e-4))


@pytest.mark.parametrize("voice", checks.BOUNDS)
def test_a_looser_bound_rests_on_the_references_own_spread(voice, tmp_path):
    spread = np.ptp(list(run(tmp_path, "optimisation_levels", download(voice), cases.SPOKEN).values()), axis=0).max()
    print(f"onnxruntime against itself: {spread:.1e}")
    assert checks.BOUNDS[voice] <= 4 * spread  # the spread itself depends on the processor


def test_phonemes(tmp_path, regenerate):
    check_committed("piper-phonemes", run(tmp_path, "phonemes"), regenerate)


def test_word_errors_at_each_precision(tmp_path):
    voice, takes = checks.VOICES[0], 2

    def word_errors(label, clips):
        np.savez(tmp_path / "clips.npz", **clips)
        judged = run(tmp_path, "word_errors", tmp_path / "clips.npz", 22050)
        print(f"{label}: {judged['rate']:.1%} of {judged['words']} words")
        return judged["rate"]

    upstream = word_errors("piper-tts", run(tmp_path, "sentences", download(voice), takes))
    assert upstream < 0.1
    for quantize in ("int4", "int8", "fp16", "fp32"):
        tts = mlx_engines.load(voice, quantize=quantize)
        clips = {
            f"{take} {i}": tts.synthesize(text, seed=take).samples
            for take in range(takes)
            for i, text in enumerate(cases.SENTENCES)
        }
        assert word_errors(quantize, clips) <= upstream + 0.02
