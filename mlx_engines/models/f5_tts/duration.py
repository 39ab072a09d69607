"""How many frames a text gets. The model fills exactly those: too few drop words, and too many repeat the clip's."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from mlx_engines.models.f5_tts.spec import MAX_SECONDS

_PREFERRED_SECONDS = 22  # of the clip and the speech together
_SHORT_BYTES = 10
_SHORT_SPEED = 0.3
_LEAST_SECONDS = 1
_CLAUSE_MARKS = frozenset(",.:!?，。、：；！？…—")


@dataclass(frozen=True)
class Pace:
    clip_frames: int
    clip_bytes: int  # of its transcript
    speed: float
    frame_rate: float

    def frames(self, size: int) -> int:
        """For `size` bytes of text. A word alone takes much longer than its share of a sentence."""
        speed = self.speed * _SHORT_SPEED if size < _SHORT_BYTES else self.speed
        estimate = int(self.clip_frames / self.clip_bytes * size / speed)
        return max(estimate, round(_LEAST_SECONDS * self.frame_rate / self.speed))

    def room(self, seconds: float = MAX_SECONDS) -> int:
        """The frames that are left beside the clip."""
        return int(seconds * self.frame_rate) - self.clip_frames


def pieces(tokens: Sequence[str], sizes: Sequence[int], pace: Pace) -> Iterator[slice]:
    """Spans of a segment that each fit beside the clip. A clause is cut only if the model could not take it whole."""

    def halves(start: int, stop: int) -> Iterator[slice]:
        while start < stop - 1 and tokens[start] == " " and sizes[start]:
            start += 1
        frames = pace.frames(sum(sizes[start:stop]))
        words = [index for index in range(start, stop) if tokens[index].isalnum()]
        inner = range(words[0] + 1, words[-1] + 1) if words else range(0)  # so that each half has a word
        spaces = [index for index in inner if tokens[index] == " "]
        cuts = [index for index in spaces if tokens[index - 1] in _CLAUSE_MARKS]
        if frames > pace.room():
            cuts = cuts or spaces or list(inner)
        if frames <= pace.room(_PREFERRED_SECONDS) or not cuts:
            yield slice(start, stop)
            return
        cut = min(cuts, key=lambda index: abs(index - (start + stop) / 2))
        yield from halves(start, cut)
        yield from halves(cut, stop)

    return halves(0, len(tokens))
