"""A line as it was spoken, and what is written down to have it back."""

import json
from dataclasses import dataclass
from typing import Any

from mlx_engines.audio.clip import Audio, Samples
from mlx_engines.audio.words import Word
from mlx_engines.synthesis.script import Line
from mlx_engines.synthesis.utterance import Utterance


@dataclass(frozen=True)
class Take:
    line: Line
    audio: Audio  # its words are timed from its start
    notes: dict[str, Any]  # from checking
    recalled: bool = False  # an earlier run spoke it
    start: float | None = None  # seconds, in a dub; otherwise it ends where the track has come to

    def all_notes(self) -> dict[str, Any]:
        times = [(word.start, word.end) for word in self.audio.words]
        return self.notes | ({"times": times} if times else {})


def recalled_take(utterance: Utterance, line: Line, samples: Samples, notes: dict[str, Any]) -> Take:
    """Its words' spans are the line's, since an edit to the text before it may have moved them."""
    timed = utterance.request.timings and "times" in notes
    pairs = zip(utterance.spoken_words(line), notes["times"], strict=False) if timed else ()
    words = tuple(Word(word.source, start, end, word.span) for word, (start, end) in pairs)
    return Take(line, Audio(samples, utterance.sample_rate, words), notes, recalled=True)


def voice_of(utterance: Utterance, line: Line) -> str:
    """The same for all the lines of one speaker, at any speed."""
    manner = utterance.manner(line)
    options = {name: value for name, value in manner["engine option"].items() if name != "speed"}
    return json.dumps(manner | {"engine option": options, "speed": None, "sample rate": None}, sort_keys=True)
