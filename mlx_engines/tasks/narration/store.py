"""Segments kept from one narration to the next, by what they say and how.

An entry is a file: a checksum, a line of JSON, then any float32 samples. It appears whole or not at all, so runs can
share a folder. A voice that the model invented has an entry too, and whatever is spoken later follows it.
"""

import hashlib
import json
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from mlx_engines.audio.destination import open_destination
from mlx_engines.contract.job import Example
from mlx_engines.g2p.types import Tokens
from mlx_engines.synthesis.script import Line
from mlx_engines.synthesis.utterance import Utterance
from mlx_engines.tasks.narration.folders import reported
from mlx_engines.tasks.narration.journal import packed, unpacked
from mlx_engines.tasks.narration.take import Take, recalled_take, voice_of

_CHECKSUM = hashlib.sha256().digest_size
_ENTRIES = "[0-9a-f]" * 2 + "/" + "[0-9a-f]" * 30 + ".kept"


class SegmentStore:
    def __init__(self, folder: Path, utterance: Utterance, seed: int | None) -> None:
        """Without a `seed` of the user's, any take of a segment will do."""
        self._folder, self._utterance, self._seed = folder, utterance, seed
        self._examples: dict[str, int] = {}  # how many each voice's entry has
        self._used: set[str] = set()

    def unplaced(self, line: Line) -> Line:
        """With randomness from its content, so that it sounds the same whether it is recalled or spoken anew."""
        return replace(line, index=int(_digest(line.tokens.ids), 16))

    def has(self, line: Line) -> bool:
        return self._recorded(line) is not None

    def recall(self, line: Line) -> Take | None:
        if (entry := self._recorded(line)) is None:
            return None
        self._used.add(self._key(line))
        return recalled_take(self._utterance, line, np.frombuffer(entry[1], "<f4"), entry[0])

    def record(self, take: Take) -> None:
        voice, examples = self._voice(take.line)
        if len(examples) != self._examples[voice]:
            self._write(voice, {"examples": list(map(_described, examples))})
            self._examples[voice] = len(examples)
        notes = take.all_notes() | ({"words": self._words(take.line)} if self._utterance.request.timings else {})
        self._write(key := self._key(take.line), notes, take.audio.samples.astype("<f4").tobytes())
        self._used.add(key)

    def prune(self) -> None:
        """Deletes the entries that this run had no use for."""
        used = self._used | self._examples.keys()
        with reported(self._folder):
            for path in self._folder.glob(_ENTRIES):
                if path.parent.name + path.stem not in used:
                    path.unlink(missing_ok=True)

    def _recorded(self, line: Line) -> tuple[dict[str, Any], bytes] | None:
        entry = self._read(self._key(line))
        lacks_times = entry and self._utterance.request.timings and entry[0].get("words") != self._words(line)
        return None if lacks_times else entry

    def _words(self, line: Line) -> int:
        return len(self._utterance.spoken_words(line))

    def _key(self, line: Line) -> str:
        # An invented voice is known by its first example: if that is lost, so is all that was said in it.
        voice, examples = self._voice(line)
        invented = [hashlib.sha256(example.frames.tobytes()).hexdigest() for example in examples[:1]]
        return _digest([voice, invented, self._utterance.manner(line), line.tokens.ids, line.tokens.frames])

    def _voice(self, line: Line) -> tuple[str, list[Example]]:
        """Its key and its examples, which come back from the folder before its first line is spoken."""
        key = _digest([voice_of(self._utterance, line), self._seed])
        examples = self._utterance.state_of(line).examples
        if key not in self._examples:
            if entry := self._read(key):
                examples += map(_example, entry[0]["examples"])
            self._examples[key] = len(examples)
        return key, examples

    def _path(self, key: str) -> Path:
        return self._folder / key[:2] / f"{key[2:]}.kept"  # each write lists its folder, so none may grow large

    def _read(self, key: str) -> tuple[dict[str, Any], bytes] | None:
        """None for an entry that is missing or damaged."""
        with suppress(OSError):
            data = self._path(key).read_bytes()
            if data[:_CHECKSUM] == _checksum(key, body := data[_CHECKSUM:]):
                notes, _, samples = body.partition(b"\n")
                return json.loads(notes), samples
        return None

    def _write(self, key: str, notes: dict[str, Any], samples: bytes = b"") -> None:
        path, body = self._path(key), json.dumps(notes).encode() + b"\n" + samples
        with reported(self._folder):
            path.parent.mkdir(parents=True, exist_ok=True)
        with open_destination(path) as file:
            file.write(0, _checksum(key, body) + body)


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]


def _checksum(key: str, body: bytes) -> bytes:
    return hashlib.sha256(key.encode() + body).digest()


def _described(example: Example) -> list[Any]:
    return [example.tokens.ids, example.tokens.phonemes, example.tokens.frames, packed(example.frames)]


def _example(described: list[Any]) -> Example:
    ids, phonemes, length, frames = described
    return Example(Tokens(tuple(ids), phonemes, frames=length), unpacked(frames))
