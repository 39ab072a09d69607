"""What the front end hands to an engine's tokenizer, and what comes back."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import Any, Protocol


class Break(IntEnum):
    """What separates a segment from the one before it, weakest first."""

    NONE = 0  # the first segment, or a cut forced by the length limit
    CLAUSE = 1
    SENTENCE = 2
    PARAGRAPH = 3
    HEADING = 4  # before or after a heading


@dataclass(frozen=True)
class Phonemes:
    """Symbols that bypass G2P: a lexicon's pronunciation, or prephonemized input."""

    symbols: str


Part = str | Phonemes


@dataclass(frozen=True)
class Segment:
    """A stretch of text that an engine speaks in one go."""

    parts: tuple[Part, ...]  # normalised; empty when nothing in `source` can be spoken
    source: str  # as the user wrote it, less markup
    break_before: Break
    unspoken: tuple[str, ...] = ()  # characters that the front end had to leave out


@dataclass(frozen=True)
class Tokens:
    """A model's input for one segment. `ids` is empty when there is nothing to say."""

    ids: tuple[int, ...]
    phonemes: str  # readable; as `Phonemes` it encodes to the same ids
    unspoken: tuple[str, ...] = ()  # characters and symbols that the model has no token for


class Tokenizer(Protocol):
    """One model's G2P and vocabulary. Safe to call from any thread."""

    def encode(self, parts: Sequence[Part], language: str) -> Tokens: ...


class TokenizerFiles(Protocol):
    """The part of a bundle that a tokenizer is loaded from."""

    def read_json(self, name: str) -> Any: ...

    def file(self, name: str) -> Path: ...
