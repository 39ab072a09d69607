"""Joining short sentences, for a model that pays a fixed price for each segment."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from mlx_engines.g2p.types import Break, Part, Phonemes, Segment

_UNSPACED = "。！？」』"  # a sentence that ends in one of these is followed by no space


class Joiner:
    """Serves one text. The first sentence stays alone, so that the audio starts as early as without joining."""

    def __init__(self, max_chars: int) -> None:
        self._max_chars = max_chars
        self._held: Segment | None = None
        self._has_spoken = False

    def feed(self, segments: Iterable[Segment]) -> Iterator[Segment]:
        for segment in segments:
            joined = self._held and segment.parts and join_segments(self._held, segment)
            if joined and segment.break_before is Break.SENTENCE and _length(joined) <= self._max_chars:
                self._held = joined
                continue
            yield from self.finish()
            if self._has_spoken and segment.parts:
                self._held = segment
            else:
                self._has_spoken |= bool(segment.parts)
                yield segment

    def finish(self) -> Iterator[Segment]:
        held, self._held = self._held, None
        if held is not None:
            yield held


def join_segments(first: Segment, second: Segment) -> Segment:
    space = "" if first.source.endswith(tuple(_UNSPACED)) else " "
    (*before, end), (start, *after) = first.parts, second.parts
    seam: list[Part]
    if isinstance(end, Phonemes) and isinstance(start, Phonemes):
        seam = [Phonemes(f"{end.symbols} {start.symbols}")]
    elif isinstance(end, str):
        seam = [end + space + start] if isinstance(start, str) else [end + space, start]
    else:
        seam = [end, f"{space}{start}"]
    return replace(
        first,
        parts=(*before, *seam, *after),
        source=first.source + space + second.source,
        unspoken=tuple(dict.fromkeys(first.unspoken + second.unspoken)),
        span=(first.span[0], second.span[1]),
        words=first.words + second.words,
    )


def _length(segment: Segment) -> int:
    return sum(len(part.symbols if isinstance(part, Phonemes) else part) for part in segment.parts)
