"""What direction asks of the front end, and what it needs to know of the voices."""

import unicodedata
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Protocol

import regex

from mlx_engines.errors import InputError
from mlx_engines.g2p.text.lexicon import Lexicon
from mlx_engines.g2p.text.located import Located
from mlx_engines.g2p.types import Delivery, Part, SentenceTags

MAX_PAUSE = 60  # seconds at one place
NARRATOR = "narrator"  # in a cast, whoever speaks what no name opens

_TIME = r"(?i)\+?(?<number>[0-9]+(?:\.[0-9]*|,[0-9]{1,2})?|\.[0-9]+) ?(?:(?<ms>ms)|(?<min>min)|s|secs?|seconds?)?"


@dataclass(frozen=True)
class Style:
    """How text is prepared for one voice."""

    language: str
    max_chars: int
    lexicon: Lexicon | None = None
    tags: str | None = None
    sentence_tags: SentenceTags | None = None
    from_ipa: Callable[[str], str | None] = lambda ipa: ipa  # as the model's own phonemes, if it reads any


class Cast(Protocol):
    """The voices that a text may name."""

    @property
    def names(self) -> Collection[str]:
        """Those that can open a line, as `name_key` gives them."""

    def style(self, delivery: Delivery) -> Style:
        """Raises `InputError` for a voice that there is not."""

    def warn(self, message: str) -> None: ...


@dataclass(frozen=True)
class Pause:
    seconds: float
    cuts: bool = True  # else it counts only between sentences


@dataclass(frozen=True)
class Reading:
    """Words that are said otherwise than they are written."""

    written: Located
    said: Part


def name_key(name: str) -> str:
    """The same for any letter case, spacing or encoding of accents."""
    return " ".join(unicodedata.normalize("NFKC", name).replace("’", "'").casefold().split())


def seconds(time: str) -> float | None:
    """None for what is no time."""
    if not (match := regex.fullmatch(_TIME, time.strip())):
        return None
    return float(match["number"].replace(",", ".")) * (0.001 if match["ms"] else 60 if match["min"] else 1)


def pause_of(time: str, tag: str) -> Pause:
    length = seconds(time)
    if length is None or length > MAX_PAUSE:
        raise InputError(f"{tag!r:.80} must give a time of at most {MAX_PAUSE} s, such as 2s or 500ms")
    return Pause(length)
