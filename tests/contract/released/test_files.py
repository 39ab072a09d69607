"""A bundle and a saved voice that the release wrote still open, and sound as they did."""

import shutil
import tarfile

import numpy as np
import pytest

import mlx_engines
from mlx_engines.loading.coreml import store
from tests.contract.released import stored
from tests.models.qwen3_tts import twin
from tests.support import packages


def assert_as_released(samples, name, audio=stored.AUDIO):
    expected = np.load(audio)[name]
    assert expected.std() > 0.01
    np.testing.assert_allclose(samples, expected, rtol=0, atol=1e-4, strict=True)


@pytest.fixture(scope="module")
def cloning_bundle(tmp_path_factory):
    checkpoint = twin.write(tmp_path_factory.mktemp("twin"), stored.CLONING_TWIN)
    return mlx_engines.fetch_model(checkpoint, quantize="fp32")


@pytest.fixture
def library(tmp_path, monkeypatch):
    """A copy, since cloning writes into a voice's folder."""
    monkeypatch.setenv("MLX_ENGINES_HOME", str(tmp_path))
    return shutil.copytree(stored.VOICES, tmp_path / "voices")


def test_the_bundle_speaks_as_it_did():
    tts = mlx_engines.load(stored.BUNDLE, device="cpu")
    assert (tts.name, tts.engine.name, tts.sample_rate) == ("twin-x_low", "piper", 16_000)
    assert_as_released(tts.synthesize(stored.TEXT, seed=stored.SEED).samples, "spoken")
    chunks = [chunk.samples for chunk in tts.stream(stored.TEXT, seed=stored.SEED)]
    assert_as_released(np.concatenate(chunks), "spoken")


def test_its_coreml_package_decodes_as_it_did():
    opened = packages.opened(stored.BUNDLE / "coreml")
    assert_as_released(packages.decoded(opened, "vocoder", {"latents": stored.LATENTS}), "decoded")


@pytest.mark.parametrize("name", stored.MAGPIE_REQUESTS)
def test_magpie_speaks_from_its_own_coreml_packages_as_it_did(name, tmp_path, monkeypatch):
    with tarfile.open(stored.MAGPIE) as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.setattr(store, "write_packages", lambda *_: pytest.fail("the bundle was exported again"))
    tts = mlx_engines.load("magpie-coreml", model=tmp_path / "bundle", device="cpu")
    samples = tts.synthesize(stored.TEXT, **stored.MAGPIE_REQUESTS[name]).samples
    assert_as_released(samples, name, tmp_path / "audio.npz")


def test_the_voice_is_listed_and_can_be_removed(library):
    (voice,) = mlx_engines.list_voices()
    assert (voice.name, voice.texts) == (stored.VOICE, (stored.VOICE_TEXT,))
    assert voice.seconds == pytest.approx((mlx_engines.read_audio(stored.CLIP).duration,))
    mlx_engines.remove_voice(stored.VOICE)
    assert mlx_engines.list_voices() == []


@pytest.mark.filterwarnings("ignore::mlx_engines.SpeechWarning")  # a twin runs to the limit of frames
@pytest.mark.parametrize("source", ["stored conditioning", "stored clip", "voice_sample"])
def test_the_voice_clones_as_it_did(source, cloning_bundle, library):
    """Conditioning that the release stored must be either understood or derived again."""
    if source == "stored clip":
        shutil.rmtree(next(library.glob("*/derived")))
    voice = {"voice": stored.VOICE}
    if source == "voice_sample":
        voice = {"voice_sample": stored.CLIP, "voice_text": stored.VOICE_TEXT}
    tts = mlx_engines.load(cloning_bundle, device="cpu")  # with no conditioning in memory
    assert_as_released(tts.synthesize("Hello.", **voice, **stored.CLONING).samples, "cloned")
