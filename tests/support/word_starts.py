"""When words begin, by an aligner that shares nothing with ours. For tests marked `reference`."""

import json
import tempfile
from pathlib import Path

import numpy as np

from mlx_engines.audio.reader import resample
from tests.support.environments import PIPER


def wav2vec2_starts(clips, words):
    """For each `Audio` and its list of words, their starts in seconds. A number must be spelt out."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        np.savez(folder / "clips.npz", *(resample(clip, 16_000).samples for clip in clips))
        (folder / "words.json").write_text(json.dumps(words))
        PIPER.run("tests.support.reference_word_starts", folder)
        return json.loads((folder / "starts.json").read_text())
