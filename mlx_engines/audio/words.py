"""Words with their times, in speech and in transcripts."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Word:
    text: str  # with its punctuation, and no spaces around it
    start: float  # seconds from the start of the whole audio
    end: float
    span: tuple[int, int] | None = None  # for speech: where it lies in the text, in characters
