"""Words with their times, in speech and in transcripts."""

from collections.abc import Iterable
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Word:
    text: str  # with its punctuation, and no spaces around it
    start: float  # seconds from the start of the whole audio
    end: float
    span: tuple[int, int] | None = None  # for speech: where it lies in the text, in characters


def shifted(words: Iterable[Word], seconds: float) -> tuple[Word, ...]:
    return tuple(replace(word, start=word.start + seconds, end=word.end + seconds) for word in words)
