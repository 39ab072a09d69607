"""Clips, the library and cached conditioning, on an engine whose audio is its conditioning."""

import json
import signal
import subprocess
import sys
from dataclasses import replace
from unittest import mock

import mlx.core as mx
import numpy as np
import pytest
import soundfile

import mlx_engines
from mlx_engines import Audio, BundleError, InputError, SpeechWarning
from mlx_engines.contract.events import Chunk
from mlx_engines.contract.spec import Cloning
from mlx_engines.loading import registry
from tests.support.commands import speech


def tone(seconds, rate=16000, hertz=220):
    return (0.3 * np.sin(2 * np.pi * hertz * np.arange(round(seconds * rate)) / rate)).astype(np.float32)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("MLX_ENGINES_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture
def clip(tmp_path):
    soundfile.write(tmp_path / "clip.wav", tone(4), 16000)
    return tmp_path / "clip.wav"


@pytest.fixture
def cloner(twin_bundle, monkeypatch):
    """Loads the engine. `cloner.seen` has the references of each conditioning that it computed."""

    def load(transcript="optional", max_clips=2):
        class Echo:
            vocabulary_size = 1000

            def __init__(self, network, bundle, compute):
                pass

            def condition(self, references):
                load.seen.append(references)
                return {"start": mx.array(references[0].audio.samples[:500])}

            def generate(self, job):
                yield Chunk(np.array(job.voice.conditioning["start"]))

        spec = replace(
            piper, engine=mock.Mock(load=lambda: Echo), cloning=lambda _: Cloning(3, 10, transcript, max_clips)
        )
        monkeypatch.setitem(registry.FAMILIES, "piper", spec)
        return mlx_engines.load(twin_bundle)

    piper, load.seen = registry.SPECS["piper"], []
    return load


@pytest.mark.parametrize(("suffix", "rate", "channels"), [("wav", 8000, 1), ("flac", 96000, 2), ("mp3", 44100, 2)])
def test_a_clip_is_read_as_mono_without_its_silences(suffix, rate, channels, cloner, tmp_path):
    samples = np.concatenate([np.zeros(9 * rate), tone(4, rate), np.zeros(3 * rate)])
    soundfile.write(tmp_path / f"a.{suffix}", np.tile(samples[:, None], channels), rate)
    cloner().synthesize("Hi.", voice_sample=tmp_path / f"a.{suffix}", voice_text=" under the\nawning ")
    ((reference,),) = cloner.seen
    assert (reference.audio.sample_rate, reference.text) == (rate, "under the awning")
    assert 4 < reference.audio.duration < 4.6


@pytest.mark.parametrize(
    ("samples", "text", "cause"),
    [
        (np.zeros(80000), None, "is silent"),
        (np.full(80000, 0.2), None, "is silent"),
        (tone(1), None, "1.0 s of sound.*3 to 10 s; record a longer"),
        (tone(25), "word " * 60, "25.0 s of sound.*3 to 10 s; cut it, and any transcript"),
        (tone(121), None, "120"),
        (tone(3), "word " * 40, "transcript is too long for the 3.0 s"),
        (tone(3), "字" * 60, "transcript is too long"),
        (tone(4), " ... ", "has no words"),
    ],
    ids=range(8),
)
def test_an_unfit_clip_is_refused_at_once(samples, text, cause, cloner):
    with pytest.raises(InputError, match=cause):
        cloner().stream("Hi.", voice_sample=Audio(samples.astype("f"), 16000), voice_text=text)


def test_a_transcript_that_is_too_short_is_doubted(cloner):
    with pytest.warns(SpeechWarning, match="too short"):
        cloner().synthesize("Hi.", voice_sample=Audio(tone(9), 16000), voice_text="Hello.")


def test_options_that_do_not_go_together(cloner, clip):
    for options, cause in [
        ({"voice_text": "Hello."}, "give that too"),
        ({"voice_sample": clip, "voice": "ana"}, "not both"),
        ({"voice_sample": [clip] * 3}, "at most 2"),
        ({"voice_sample": [clip] * 2, "voice_text": "One."}, "one for each"),
        ({"voice_sample": clip.with_name("none.wav")}, "none.wav"),
    ]:
        with pytest.raises(InputError, match=cause):
            cloner().stream("Hi.", **options)
    with pytest.raises(InputError, match="sound alone"):
        cloner("unused").stream("Hi.", voice_sample=clip, voice_text="Hello there.")


def test_conditioning_is_keyed_by_content(cloner):
    tts, forwards = cloner(), tone(4)
    for samples in (forwards, forwards.copy(), forwards[::-1].copy(), forwards):
        audio = tts.synthesize("One. Two.", voice_sample=Audio(samples, 16000))
        np.testing.assert_array_equal(audio.samples[:500], samples[:500])
    assert len(cloner.seen) == 2


def test_a_saved_voice_is_its_clip_and_is_derived_once(cloner, clip, home):
    direct = cloner().synthesize("Hi.", voice_sample=clip, voice_text="Hello there.")
    speech("voices", "add", "Zoë 2", clip, "--text", "Hello there.").stdout  # noqa: B018
    clip.unlink()
    for _ in range(2):
        np.testing.assert_array_equal(cloner().synthesize("Hi.", voice="ZOË 2").samples, direct.samples)
    assert [references[0].text for references in cloner.seen] == ["Hello there."] * 2

    (stored,) = home.rglob("arrays.safetensors")
    stored.write_bytes(stored.read_bytes()[:-4] + bytes(4))
    np.testing.assert_array_equal(cloner().synthesize("Hi.", voice="zoë 2").samples, direct.samples)
    assert len(cloner.seen) == 3

    assert json.loads(speech("voices", "--json").stdout) == [
        {"name": "Zoë 2", "seconds": [4], "texts": ["Hello there."]}
    ]
    assert "Removed" in speech("voices", "remove", "Zoë 2").stdout
    assert list((home / "voices").iterdir()) == []


def test_whisper_supplies_a_missing_transcript_once(cloner, piper):
    mlx_engines.add_voice(
        "me", piper.synthesize("We waited under the green awning until the rain had stopped.", seed=1)
    )
    whisper = mlx_engines.load_recognizer("whisper-tiny")
    with pytest.warns(SpeechWarning, match="Whisper's is used"):
        cloner("required").synthesize("Hi.", voice="me", transcriber=lambda audio: whisper.transcribe(audio).text)
    cloner("required").synthesize("Hi.", voice="me", transcriber=pytest.fail)
    ((reference,),) = cloner.seen
    assert "until the rain had stopped" in reference.text


def test_an_engine_that_cannot_clone_refuses_a_saved_voice(twin_bundle, clip):
    mlx_engines.add_voice("me", clip)
    speech("speak", "Hi.", "--model", twin_bundle, "--voice", "me", "-o", "-").assert_refused("saved voice 'me'")


@pytest.mark.parametrize(
    "name", ["../out", "a/b", "/tmp/a", "..", ".hidden", "", " a", "a\n", "a\0", "a\\b", "x" * 200]
)
def test_a_name_cannot_leave_the_library(name, clip, tmp_path):
    speech("voices", "add", "--", name, clip).assert_refused("cannot name a voice")
    speech("voices", "remove", "--", name).assert_refused("cannot name a voice")
    assert list(tmp_path.iterdir()) == [clip]


def test_a_voice_is_replaced_only_when_asked_and_only_by_a_good_clip(clip, tmp_path):
    mlx_engines.add_voice("me", clip, text="First words.")
    speech("voices", "add", "ME", clip).assert_refused("--replace")
    soundfile.write(tmp_path / "silent.wav", np.zeros(50000), 16000)
    speech("voices", "add", "me", tmp_path / "silent.wav", "--replace").assert_refused("silent")
    assert mlx_engines.list_voices()[0].texts == ("First words.",)
    mlx_engines.add_voice("me", clip, text="Other words.", replace=True)
    assert mlx_engines.list_voices()[0].texts == ("Other words.",)


KILLED = """
import os, pathlib, signal, sys
import mlx_engines
method, name = sys.argv[2:]
original = getattr(pathlib.Path, method)
def die(path, *arguments):
    if path.name == name:
        os.kill(os.getpid(), signal.SIGKILL)
    return original(path, *arguments)
setattr(pathlib.Path, method, die)
mlx_engines.add_voice("me", sys.argv[1], text="Other words.", replace=True)
"""


@pytest.mark.parametrize("moment", [("write_text", "voice.json"), ("rename", "me"), ("rename", "fresh")])
def test_a_voice_survives_a_kill_during_a_write(moment, cloner, clip, home):
    mlx_engines.add_voice("me", clip, text="First words.")
    assert subprocess.run([sys.executable, "-c", KILLED, clip, *moment]).returncode == -signal.SIGKILL
    cloner().synthesize("Hi.", voice="me")
    assert cloner.seen[0][0].text == "First words."
    assert [voice.name for voice in mlx_engines.list_voices()] == [path.name for path in (home / "voices").iterdir()]


def test_a_damaged_or_newer_voice_is_named_and_hides_no_other(cloner, clip, home):
    for name in ("cut", "good", "newer"):
        mlx_engines.add_voice(name, clip)
    (home / "voices/cut/clip-1.wav").write_bytes(b"RIFF")
    (home / "voices/newer/voice.json").write_text('{"format_version": 2}')
    for name, cause in (("cut", "clip-1.wav"), ("newer", "upgrade")):
        with pytest.raises(BundleError, match=cause):
            cloner().stream("Hi.", voice=name)
    with pytest.warns(SpeechWarning, match="upgrade"):
        assert [voice.name for voice in mlx_engines.list_voices()] == ["cut", "good"]
