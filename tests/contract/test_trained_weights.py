"""The main job on the GPU's path, with trained weights: Piper speaks, and Whisper hears it."""

import json

import soundfile

from tests.support.commands import speech
from tests.support.compute import PATHS, on_path
from tests.support.parity import assert_same_audio

TEXT = "Please close the window."


def test_both_paths_speak_alike_and_hear_the_same_tokens(tmp_path):
    tokens = {}
    for path in PATHS:
        with on_path(path):
            assert speech("speak", TEXT, "--seed", 1, "-o", tmp_path / f"{path}.wav").status == 0
    assert_same_audio(*(soundfile.read(tmp_path / f"{path}.wav")[0] for path in PATHS), "both paths", bound=2e-4)
    for path in PATHS:
        with on_path(path):
            heard = json.loads(speech("transcribe", tmp_path / "gpu.wav", "--model", "whisper-tiny", "--json").stdout)
        assert heard["text"] == TEXT
        tokens[path] = [segment["tokens"] for segment in heard["segments"]]
    assert tokens["gpu"] == tokens["cpu"]
