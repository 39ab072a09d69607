"""What the front end takes, what it hands to an engine's tokenizer, and what comes back."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path
from typing import Any, Literal, Protocol, runtime_checkable

from mlx_engines.errors import InputError

Span = tuple[int, int]  # start and end, in characters of the text as it was given: markup counts


@dataclass(frozen=True)
class Block:
    """A whole heading or paragraph from a document reader. Its text is not Markdown, and a newline in it is a wrap."""

    kind: Literal["heading", "paragraph"]
    text: str

    def __post_init__(self) -> None:
        if self.kind not in ("heading", "paragraph"):
            raise InputError(f"{self.kind!r:.40} is not a kind of block; use 'heading' or 'paragraph'")
        if not isinstance(self.text, str):
            raise InputError(f"a block's text must be a string, not {type(self.text).__name__}; decode it first")


@dataclass(frozen=True)
class Flush:
    """Among a text's fragments: speak all that has come, as if a sentence ended here."""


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
class Word:
    """What stands between spaces in the source, or one character of a script without spaces, with its punctuation.

    Whatever is read as a whole is one word: `$3.50`, `4 kg`, a lexicon's phrase.
    """

    parts: tuple[Part, ...]  # normalised; may be only punctuation, or nothing
    source: str  # as the user wrote it, less markup
    span: Span


@dataclass(frozen=True)
class Delivery:
    """How a text's own direction has a segment spoken."""

    voice: str | None = None  # None for the caller's
    language: str | None = None
    rate: float = 1


@dataclass(frozen=True)
class Segment:
    """A stretch of text that an engine speaks in one go."""

    parts: tuple[Part, ...]  # normalised; empty when nothing in `source` can be spoken
    source: str  # as the user wrote it, less markup
    break_before: Break
    unspoken: tuple[str, ...] = ()  # characters that the front end had to leave out
    span: Span = (0, 0)  # takes in inline markup at a sentence's ends, but no heading's or list's marker
    words: tuple[Word, ...] = ()  # their parts make up `parts`, but for spaces and a repeated speaker tag
    delivery: Delivery = Delivery()
    pause: float | None = None  # seconds before it that the text asks for, in place of the usual pause


@dataclass(frozen=True)
class Tokens:
    """A model's input for one segment. `ids` is empty when there is nothing to say."""

    ids: tuple[int, ...]
    phonemes: str  # readable; as `Phonemes` it encodes to the same ids
    unspoken: tuple[str, ...] = ()  # characters and symbols that the model has no token for
    frames: int | None = field(default=None, kw_only=True, repr=False)  # its share of a target duration


@dataclass(frozen=True)
class SentenceTags:
    """Which sentence a tag between two belongs to. With no words after it, any tag stays with the one before."""

    trailing: tuple[str, ...]
    leading: tuple[str, ...]


class Tokenizer(Protocol):
    """One model's G2P and vocabulary. Safe to call from any thread.

    For an engine that yields an `Alignment`, it also has `silent_ids`: those of padding, spaces and punctuation.
    One that reads phonemes may have `from_ipa(ipa, language)`, which gives its own symbols, or None.
    """

    def encode(self, parts: Sequence[Part], language: str) -> Tokens: ...


@runtime_checkable
class FittingTokenizer(Tokenizer, Protocol):
    """That of an engine which takes a target duration."""

    def fit(self, segments: Sequence[Tokens], seconds: float) -> list[Tokens]:
        """All of a text's segments, with `frames` that add up to so many seconds of speech."""


class TokenizerFiles(Protocol):
    """The part of a bundle that a tokenizer is loaded from."""

    def read_json(self, name: str) -> Any: ...

    def file(self, name: str) -> Path: ...
