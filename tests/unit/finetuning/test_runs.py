"""Whole runs, on Whisper's twin."""

import json
import shutil
import signal
import subprocess
import sys
from unittest import mock

import mlx.core as mx
import numpy as np
import pytest
from filelock import FileLock
from safetensors.numpy import load_file

import mlx_engines
from mlx_engines import Audio, InputError, OutputError, SpeechError, SpeechWarning
from mlx_engines.bundles.bundle import Bundle
from mlx_engines.models.whisper.train import WhisperLearner
from mlx_engines.nn.weights import loading
from mlx_engines.runtime import device, worker
from mlx_engines.tasks.finetuning import recording
from mlx_engines.tasks.finetuning.files import read_record
from tests.support.commands import speech
from tests.support.compute import on_path
from tests.support.training import write_clips

_KILLED = """
import json, os, signal, sys, mlx_engines
def progress(now):
    if (now.stage, now.done) == ("training", 4):
        os.kill(os.getpid(), signal.SIGKILL)
mlx_engines.finetune("whisper", *sys.argv[1:3], progress=progress, **json.loads(sys.argv[3]))
"""


def tensors_of(path):
    def read():
        with loading(bundle := Bundle.open(path), packed=False) as weights:
            return {name: np.array(weights.array(name)) for name in bundle.manifest.tensors}

    return worker.run(read)


def test_a_killed_run_resumes_to_the_same_weights(data, output, options, finished):
    killed = subprocess.run([sys.executable, "-c", _KILLED, data, output, json.dumps(options, default=str)])
    assert killed.returncode == -signal.SIGKILL
    with pytest.raises(InputError, match="stopped after step 2 of 5; resume it"):
        mlx_engines.finetune("whisper", data, output, **options)
    with pytest.raises(InputError, match="a different seed"):
        mlx_engines.finetune("whisper", data, output, resume=True, seed=1, **options)
    with mock.patch.object(WhisperLearner, "example", side_effect=AssertionError("computed again")):
        resumed = mlx_engines.finetune("whisper", data, output, resume=True, **options)
    assert resumed.plan.resumed_from == 2
    assert (resumed.losses, resumed.held_out_losses) == (finished.losses, finished.held_out_losses)
    assert Bundle.open(output).manifest == Bundle.open(finished.path).manifest  # it has each file's hash


def test_a_loss_that_is_not_finite_keeps_the_last_good_state(data, output, options, finished):
    loss, calls = WhisperLearner.loss, iter(range(100))

    def failing(learner, example, draws):
        return loss(learner, example, draws) * (np.nan if next(calls) > 8 else 1)  # in the step after a checkpoint's

    with mock.patch.object(WhisperLearner, "loss", failing), pytest.raises(SpeechError, match="after step 2 is kept"):
        mlx_engines.finetune("whisper", data, output, **options)
    assert not output.exists()
    assert mlx_engines.finetune("whisper", data, output, resume=True, **options).losses == finished.losses


def test_weights_that_the_last_step_ruins_are_not_written(data, output, options):
    with pytest.raises(SpeechError, match=r"not finite after 1 steps.*lower learning rate"):
        mlx_engines.finetune("whisper", data, output, **options | {"steps": 1, "learning_rate": 1e30})
    assert not output.exists()


def test_a_change_far_below_a_step_of_the_grid_reaches_the_bundle(base, finished):
    before, after, adapter = tensors_of(base), tensors_of(finished.path), load_file(finished.adapter)
    scales = read_record(finished.adapter)["scales"]
    wanted = np.concatenate(
        [(s * adapter[f"{n}.lora_a"] @ adapter[f"{n}.lora_b"]).T.ravel() for n, s in scales.items()]
    )
    found = np.concatenate([(after[name] - before[name]).ravel() for name in scales])
    assert wanted.std() < 0.2 * np.ptp(before[next(iter(scales))]) / 255
    assert found @ wanted / (wanted @ wanted) == pytest.approx(1, abs=0.05)
    assert all(np.array_equal(before[name], after[name]) for name in before.keys() - scales)


def test_packed_weights_train_as_expanded_ones_do(data, output, options, finished):
    with on_path("gpu"):
        packed = mlx_engines.finetune("whisper", data, output, **options)
    np.testing.assert_allclose(packed.losses, finished.losses, rtol=1e-5)
    assert packed.plan.memory < finished.plan.memory


def test_the_command_trains_in_full_and_reports_each_clip_left_out(base, data, output, tmp_path, speech_clip):
    folder = shutil.copytree(data, tmp_path / "clips")
    bad = (Audio(np.zeros(16_000, "f"), 16_000), "Hush."), (speech_clip, "..."), (speech_clip, "word " * 200)
    write_clips(folder / "bad", *bad)
    shutil.copy(folder / "0.wav", folder / "untold.wav")
    for suffix in (".wav", ".txt"):
        shutil.copy(folder / f"0{suffix}", folder / f"copy{suffix}")
        (folder / f"broken{suffix}").write_text("Not audio.")
    result = speech(
        "finetune", "whisper", folder, "-o", output, "--model", base, "--language=en", "--full", "--steps=2", "--json"
    )
    report = json.loads(result.stdout)
    assert (len(report["losses"]), report["adapter"]) == (2, None)
    reasons = {clip["clip"]: clip["reason"] for clip in report["plan"]["data"]["left_out"]}
    causes = {"bad/0.wav": "silent", "bad/1.wav": "no words", "bad/2.wav": "too long", "untold.wav": "no transcript"}
    causes |= {"copy.wav": "same audio as 0.wav", "broken.wav": "cannot read"}
    assert reasons.keys() == causes.keys()
    for clip, cause in causes.items():
        assert cause in reasons[clip]
        assert result.stderr.index(f"Left out {clip}") < result.stderr.index("step 1 of 2, loss")
    before, after = tensors_of(base), tensors_of(output)
    assert {name.partition(".")[0] for name in before if not np.array_equal(before[name], after[name])} == {"decoder"}


def test_a_long_recording_is_cut_at_pauses_and_transcribed_once(tmp_path, speech_clip):
    pause = np.zeros(12_000, "f")
    long = Audio(np.concatenate([speech_clip.samples, pause] * 14), 16_000)
    long.save(tmp_path / "talk.wav")
    whisper = mock.Mock(transcribe=lambda piece, language: mock.Mock(text="A | b.", language="es"))
    settings = {"max_seconds": 30, "language": None, "whisper": None, "device": None, "progress": print}
    with mock.patch.object(recording, "load_recognizer", return_value=whisper) as load, pytest.warns(SpeechWarning):
        entries, again = (recording.entries_of_recording(tmp_path / "talk.wav", tmp_path, **settings) for _ in "12")
    assert (entries, load.call_count) == (again, 1)
    assert {(entry.text, entry.language) for entry in entries} == {("A b.", "es")}
    pieces = [mlx_engines.read_audio(entry.path).samples for entry in entries]
    np.testing.assert_allclose(np.concatenate(pieces), long.samples, atol=1e-4)
    assert all(len(piece) <= 15 * 16_000 and np.abs(piece[-800:]).max() < 0.01 for piece in pieces)


def test_a_run_that_would_not_fit_is_refused_before_any_step(data, output, options, finished):
    for free in (1000, finished.plan.memory - 1):
        with (
            mock.patch.object(device, "free_memory", return_value=free),
            pytest.raises(InputError, match="GB of memory"),
        ):
            mlx_engines.finetune("whisper", data, output, on_start=pytest.fail, **options)


@pytest.mark.parametrize("spare", [0, 1000, 10**12])
def test_steps_cache_their_gradients_only_in_spare_memory(data, output, options, finished, spare):
    with (
        mock.patch.object(device, "free_memory", return_value=finished.plan.memory + spare),
        mock.patch.object(mx, "set_cache_limit", wraps=mx.set_cache_limit) as limit,
    ):
        mlx_engines.finetune("whisper", data, output, **options | {"steps": 1})
    largest = max(call.args[0] for call in limit.call_args_list)
    assert largest - device.CACHE_LIMIT == min(spare, 2 * 4 * finished.plan.trained_values)


def test_nothing_of_the_users_is_overwritten(base, data, options, tmp_path):
    own = shutil.copytree(base, tmp_path / "base")
    (tmp_path / "link").symlink_to(own)
    write_clips(tmp_path / "taken.training")
    (tmp_path / "taken.training" / "notes.txt").touch()
    outputs = {own: "replace", tmp_path / "link": "replace", own / "tuned": "inside the base", base: "cache"}
    outputs |= {
        data: "replace",
        data.parent: "replace",
        data / "0.wav": "is a file",
        tmp_path / "taken": "holds others",
    }
    before = sorted([*tmp_path.rglob("*"), *data.parent.rglob("*")])
    for output, cause in outputs.items():
        with pytest.raises(OutputError, match=cause):
            mlx_engines.finetune("whisper", data, output, **options | {"model": own})
    assert sorted([*tmp_path.rglob("*"), *data.parent.rglob("*")]) == before


def test_two_runs_cannot_share_an_output(data, output, options):
    with FileLock(output.with_suffix(".training") / "lock"), pytest.raises(OutputError, match="another run"):
        mlx_engines.finetune("whisper", data, output, **options)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["piper"], ["piper cannot be fine-tuned", "whisper"]),
        (["en_US-john-medium"], ["piper cannot be fine-tuned"]),
        (["whisper", "--steps=0"], ["steps must be"]),
        (["whisper", "--learning-rate=nan"], ["learning_rate must be"]),
        (["whisper", "--full", "--rank=4"], ["rank"]),
        (["whisper", "--parts=encoder"], ["no part 'encoder'", "decoder"]),
        (["whisper", "--language=xx"], ["no language 'xx'"]),
        (["whisper", "--language=en", "--held-out=3"], ["leaves none"]),
    ],
)
def test_refusals(base, data, output, arguments, words):
    model = ["--model", base] if arguments[0] == "whisper" else []
    speech("finetune", arguments[0], data, "-o", output, *model, *arguments[1:]).assert_refused(*words)
