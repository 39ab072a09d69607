import shutil

import pytest

import mlx_engines
from mlx_engines import Audio
from tests.models.whisper import twin
from tests.models.whisper.cases import CLIPS
from tests.support.training import write_clips


@pytest.fixture(scope="package")
def base(tmp_path_factory):
    return mlx_engines.fetch_model(twin.write(tmp_path_factory.mktemp("whisper-twin")))


@pytest.fixture(scope="package")
def speech_clip():
    return mlx_engines.read_audio(CLIPS[1])


@pytest.fixture(scope="package")
def data(tmp_path_factory, speech_clip):
    pieces = [Audio(speech_clip.samples[start : start + 24_000], 16_000) for start in (0, 8000, 24_000)]
    return write_clips(
        tmp_path_factory.mktemp("data") / "clips", *zip(pieces, ("Close it.", "Please.", "Cold."), strict=True)
    )


@pytest.fixture(scope="package")
def options(base):
    return {
        "model": base,
        "language": "en",
        "steps": 5,
        "learning_rate": 1e-4,
        "batch_size": 2,
        "held_out": 1,
        "checkpoint_every": 2,
    }


@pytest.fixture(scope="package")
def finished(tmp_path_factory, data, options):
    """The report of a run that nothing disturbed."""
    return mlx_engines.finetune("whisper", data, tmp_path_factory.mktemp("finished") / "tuned", **options)


@pytest.fixture
def output(tmp_path, finished):
    """A new one, whose examples are there already."""
    shutil.copytree(finished.path.with_suffix(".training"), tmp_path / "tuned.training")
    (tmp_path / "tuned.training" / "checkpoint.safetensors").unlink()
    return tmp_path / "tuned"
