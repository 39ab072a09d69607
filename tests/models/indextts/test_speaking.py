"""What is particular to IndexTTS, through the public API."""

import shutil
from unittest import mock

import numpy as np
import pytest
import soundfile
import yaml

import mlx_engines
from mlx_engines import Audio, CheckpointError, InputError, SpeechWarning
from mlx_engines.models.indextts import generate
from mlx_engines.models.indextts.emotion_weights import read_emotion
from mlx_engines.models.indextts.model import IndexTts
from tests.models.indextts import cases
from tests.models.indextts.checks import audio_of, bias_stop
from tests.models.indextts_emotion import twin as emotion_twin
from tests.support.loop import watching_rows

pytestmark = pytest.mark.filterwarnings("ignore:.*was cut off")
CLIP = Audio(cases.samples((16_000, "one")), 16_000)
OTHER = Audio(cases.samples((16_000, "two"))[:20_000], 16_000)
QUICK = {"voice_sample": CLIP, "max_tokens": 4, "steps": 1, "seed": 1}


def say(tts, **options):
    return tts.synthesize("Row on.", **QUICK | options).samples


def prompt_of(tts, **options):
    with watching_rows() as rows:
        say(tts, max_tokens=1, **options)
    return np.array(rows[-1].prompt)


@pytest.mark.parametrize(
    "given",
    [
        "happy=0.5,calm=1",
        " Happy = .5 ; CALM ",
        "happy：0.5，calm：1",
        '{"happy": 0.5, "calm": 1.0}',
        "[0.5, 0, 0, 0, 0, 0, 0, 1]",
        "0.5 0 0 0 0 0 0 1",
        {"calm": 1, "happy": 0.5},
        np.array([0.5, 0, 0, 0, 0, 0, 0, 1], np.float32),
    ],
)
def test_emotion_weights_as_users_give_them(given):
    assert read_emotion(given) == [0.5, 0, 0, 0, 0, 0, 0, 1]


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ("", "emotion must be names with weights"),
        ([0.5] * 7, "or eight numbers"),
        (b"happy=.5", "or eight numbers"),
        ("joyful", "no emotion 'joyful'; choose from happy, .* or use emotion_text"),
        ("sad=", "weight of sad must be a number from 0 to 1.2"),
        ("sad=60", "weight of sad must be"),
        ("sad=nan", "weight of sad must be"),
        ("sad=0,5", "no emotion '5'"),
        ("sad=0.1,sad=0.2", "names sad twice"),
    ],
)
def test_bad_emotion_weights(given, cause):
    with pytest.raises(InputError, match=cause):
        read_emotion(given)


@pytest.mark.parametrize(
    ("version", "options", "cause"),
    [
        ("1.5", {"emotion": "sad"}, "indextts-1.5 cannot honour emotion; indextts-2.5 and indextts-2 can"),
        ("1.5", {"emotion_text": "So sad."}, "cannot honour emotion_text"),
        ("1.5", {"steps": 3}, "cannot honour steps"),
        ("1.5", {"max_tokens": 801}, "at most 800"),
        ("2", {"emotion": "sad", "emotion_sample": CLIP}, "not both"),
        ("2", {"emotion_strength": 0.5}, "emotion_strength needs one of"),
        ("2", {"voice_sample": None}, "no voice of its own"),
        ("2", {"prephonemized": True}, "reads text"),
    ],
)
def test_refusals(version, options, cause, shared):
    with pytest.raises(InputError, match=cause):
        shared(version).stream("Row on.", **{"voice_sample": CLIP} | options)


def test_an_emotion_changes_the_speakers_place_in_the_prompt_and_no_other(shared):
    tts = shared("2.5")
    own = prompt_of(tts)
    for options in ({"emotion": "angry=0.5"}, {"emotion_sample": OTHER}):
        changed = np.abs(prompt_of(tts, **options) - own).max(axis=-1)[0]
        assert changed[0] > 0.01 and not changed[1:].any()
    np.testing.assert_array_equal(prompt_of(tts, emotion="angry", emotion_strength=0), own)


def test_a_described_emotion_is_spoken_as_its_weights(shared, tmp_path, monkeypatch):
    monkeypatch.setenv("MLX_ENGINES_EMOTION_MODEL", str(emotion_twin.write(tmp_path)))
    tts = shared("2.5")
    with mock.patch.object(generate, "with_weights", side_effect=generate.with_weights) as mixing:
        described = prompt_of(tts, emotion_text="He is trembling with fear!", emotion_strength=0.6)
    weights = mixing.call_args.args[2]
    assert np.count_nonzero(weights) > 1
    np.testing.assert_array_equal(described, prompt_of(tts, emotion=weights, emotion_strength=0.6))


def test_an_emotion_sample_is_heard_once_from_a_file_or_from_memory(shared, tmp_path):
    tts, clip = shared("2.5"), OTHER.samples[::-1].copy()
    soundfile.write(tmp_path / "angry.wav", clip, 16_000, "FLOAT")
    say(tts)
    with mock.patch.object(IndexTts, "emotion_of", autospec=True, side_effect=IndexTts.emotion_of) as hearing:
        first, second = (say(tts, emotion_sample=own) for own in (tmp_path / "angry.wav", Audio(clip, 16_000)))
    np.testing.assert_array_equal(first, second)
    assert hearing.call_count == 1


def test_a_clip_that_is_not_heard_to_its_end_is_reported(shared):
    with pytest.warns(SpeechWarning, match="only the first 15 s of the emotion sample"):
        shared("2.5").stream("Oh.", voice_sample=CLIP, emotion_sample=audio_of(cases.LONG))


def test_a_saved_voice_speaks_as_its_clip_with_any_emotion(shared, twin):
    mlx_engines.add_voice("indextts-rower", CLIP)
    saved = {"voice": "indextts-rower", "voice_sample": None, "emotion": "sad=0.4"}
    first = say(mlx_engines.load(twin("2.5"), quantize="fp32"), **saved)
    with mock.patch.object(IndexTts, "clone", side_effect=AssertionError):
        again = say(mlx_engines.load(twin("2.5"), quantize="fp32"), **saved)
    np.testing.assert_array_equal(first, again)
    np.testing.assert_allclose(first, say(shared("2.5"), emotion="sad=0.4"), atol=1e-4)


@pytest.mark.parametrize(("bias", "cause", "most"), [(-100, "cut off at 5.0 s", 5.1), (100, "no speech", 0.1)])
def test_a_model_that_never_stops_or_stops_at_once(bias, cause, most, twin):
    tts = mlx_engines.load(twin("1.5"), quantize="fp32")
    bias_stop(tts, bias)
    with pytest.warns(SpeechWarning, match=cause):
        assert most - 0.1 < tts.synthesize("Oh.", voice_sample=CLIP, seed=1).duration < most


def test_the_bundle_carries_the_notice_and_the_catalog_asks_for_consent(shared):
    assert "not endorsed, warranted" in shared("2.5")._model.bundle.file("NOTICE").read_text()
    for version in cases.CASES:
        with pytest.raises(mlx_engines.SpeechError, match="accept-license"):
            mlx_engines.fetch_model(f"indextts-{version}")


def _edit_config(change):
    def edit(folder):
        config = yaml.safe_load((folder / "config.yaml").read_text())
        change(config)
        (folder / "config.yaml").write_text(yaml.safe_dump(config))

    return edit


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda folder: (folder / "codec.pth").unlink(), "lacks codec.pth"),
        (lambda folder: shutil.copy(folder / "feat2.pt", folder / "feat1.pt"), "feat1.pt"),
        (lambda folder: shutil.copy(folder / "s2mel.pth", folder / "gpt.pth"), "not the GPT of IndexTTS"),
        (lambda folder: (folder / "config.yaml").write_text("gpt: [1"), "config.yaml"),
        (_edit_config(lambda config: config.pop("emo_num")), "emo_num"),
        (_edit_config(lambda config: config["gpt"].update(stop_mel_token=9000)), "9000 for stop_code"),
    ],
)
def test_a_damaged_checkpoint_is_refused(damage, cause, twin, tmp_path):
    folder = shutil.copytree(twin("2.5"), tmp_path / "twin")
    damage(folder)
    with pytest.raises(CheckpointError, match=cause):
        mlx_engines.convert("indextts", folder, output=tmp_path / "bundle")
