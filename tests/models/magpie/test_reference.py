"""Magpie against nemo-toolkit itself, at full size."""

import gc
import shutil
from dataclasses import dataclass
from pathlib import Path

import mlx.core as mx
import numpy as np
import pytest

import mlx_engines
from mlx_engines.bundles.catalog.magpie import CODEC
from mlx_engines.converters.formats.nemo_archive import NemoArchive
from mlx_engines.converters.models.magpie import locate
from mlx_engines.nn.streaming import Carry
from tests.models.magpie import cases, checks
from tests.models.magpie import twin as twins
from tests.support.environments import NEMO
from tests.support.parity import check_committed

pytestmark = pytest.mark.reference

LISTINGS = {"v2602": "tensors-v2602-rebuilt.tsv", "v2607": "tensors-v2607.tsv"}
# The real German dictionary is not at hand, and takes less than this once compressed.
GERMAN_DICTIONARY = 4_400_000
SIZE_LIMITS = {"int4": 200e6, "int8": 320e6}


def results(folder):
    with np.load(folder / "out.npz") as file:
        return dict(file)


def shapes(path):
    with NemoArchive(path) as archive:
        return {name: tensor.shape for name, tensor in archive.tensors().items()}


@dataclass
class Run:
    variant: str
    model: Path  # our twin, or the released file
    saved: Path  # the same, once NeMo has loaded and saved it
    expected: dict


def run_full(variant, model, folder):
    (saved := folder / "saved").mkdir()
    print(
        NEMO.run("tests.models.magpie.reference", "full", model, locate(model).get("codec") or CODEC.fetch(), saved),
        end="",
    )
    return Run(variant, model, saved / model.name, results(saved))


@pytest.fixture(scope="module", params=twins.VARIANTS)
def full(request, tmp_path_factory, data_dir):
    folder = tmp_path_factory.mktemp("magpie-full")
    yield run_full(request.param, twins.write(folder, request.param, full=True, data=data_dir), folder)
    shutil.rmtree(folder)


@pytest.fixture
def bundle(tmp_path):
    yield tmp_path / "bundle"
    shutil.rmtree(tmp_path)


def check_parity(checkpoint, expected, bundle):
    mlx_engines.convert("magpie", checkpoint, output=bundle, quantize="fp32")
    tts = mlx_engines.load(bundle)
    checks.check_codec(tts, expected)
    for name in cases.TRACED:
        checks.check_stages(tts, name, expected)
    for name, case in cases.FULL.items():
        checks.check_speech(tts, name, case, expected)


def test_nemo_still_gives_the_committed_outputs(tmp_path, regenerate):
    jobs = []
    for variant in twins.VARIANTS:
        (folder := tmp_path / variant).mkdir()
        jobs += [twins.write(folder, variant), folder / twins.CODEC, folder]
    NEMO.run("tests.models.magpie.reference", "small", *jobs)
    for variant in twins.VARIANTS:
        check_committed(f"magpie-{variant}", results(tmp_path / variant), regenerate)


def test_an_archive_that_nemo_saved_matches_at_full_size(full, bundle, data_dir):
    check_parity(full.saved, full.expected, bundle)
    assert len(full.expected["neither/codes"]) < cases.FULL["neither"].options["max_frames"], "it never stopped"
    assert shapes(full.saved) == shapes(full.model)
    if data_dir:
        assert shapes(full.saved) == twins.listing(data_dir, LISTINGS[full.variant])
        released = twins.listing(data_dir, "tensors-nanocodec.tsv")
        assert shapes(full.model.with_name(twins.CODEC)) == released
        # The twin's config has no discriminator for NeMo to build.
        built = {name: shape for name, shape in released.items() if not name.startswith("discriminator.")}
        assert shapes(full.saved.with_name(twins.CODEC)) == built


@pytest.mark.parametrize(("quantize", "least_agreement"), [("fp16", 0.99), ("int8", 0.9), ("int4", 0.5)])
def test_size_memory_and_error_at_each_precision(full, quantize, least_agreement, bundle):
    size = mlx_engines.convert("magpie", full.model, output=bundle, quantize=quantize).size
    gc.collect()
    before = mx.get_active_memory()
    packed = mlx_engines.load(bundle, packed=True)
    memory = mx.get_active_memory() - before
    del packed
    print(f"{full.variant} {quantize}: bundle {size / 1e6:.1f} MB, packed weights {memory / 1e6:.1f} MB")
    if full.variant == "v2602" and quantize in SIZE_LIMITS:
        assert size + GERMAN_DICTIONARY <= SIZE_LIMITS[quantize]
        assert quantize != "int4" or 200e6 < memory <= 300e6

    tts = mlx_engines.load(bundle, packed=False)
    runs = {name: checks.teacher_forced(tts, name, full.expected) for name in cases.TRACED}
    for head in ("logits", "local"):
        ours = np.concatenate([run[head][:, 0] for run in runs.values()])
        theirs = np.concatenate([full.expected[f"{name}/{head}"][:, 0] for name in runs])
        agreement = ours.argmax(-1) == theirs.argmax(-1)
        error = np.sqrt(np.mean((ours - theirs) ** 2)) / theirs.std()
        print(f"  {head}: RMS error {error:.2%} of their deviation, top-1 {agreement.mean():.1%} of {agreement.size}")
        assert agreement.mean() >= least_agreement
    audio = np.array(tts._model.network.decode(mx.array(cases.codec_codes()), Carry()))
    theirs = full.expected["codec"]
    print(f"  codec: {10 * np.log10(np.sum(theirs**2) / np.sum((audio - theirs) ** 2)):.1f} dB")


def test_released_weights(checkpoints, tmp_path, bundle):
    if "magpie" not in checkpoints:
        pytest.skip("needs --checkpoint magpie=PATH")
    run = run_full("released", checkpoints["magpie"], tmp_path)
    check_parity(run.model, run.expected, bundle)
