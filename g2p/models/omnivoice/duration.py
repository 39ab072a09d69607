"""How many frames a text gets. The model cannot stop by itself: it fills as many as it is given."""

import math
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, pairwise

import regex

from mlx_engines.g2p.models.omnivoice.tags import PATTERN

# A character's weight is the time that it takes, over that of a Latin letter. These go by its Unicode category,
_BY_CATEGORY = {"M": 0.0, "Z": 0.2, "P": 0.5, "S": 0.5, "N": 3.5}
# and those of letters by their block.
_BY_BLOCK = {
    1.5: r"\u0590-\u08ff\u0e00-\u0eff\ufb00-\ufdff\ufe70-\ufeff",  # Hebrew, Arabic, Thai and Lao
    1.8: (  # the other abugidas
        r"\u0900-\u0dff\u0f00-\u109f\u1780-\u17ff\u1900-\u1c7f\u1cc0-\u1cff\ua800-\ua82f\ua880-\ua95f\ua980-\uaaff"
        r"\uabc0-\uabff"
    ),
    2.2: r"\u1f00-\u30ff",  # kana
    2.5: r"\u1100-\u11ff\u3130-\u318f\ua960-\ua97f\uac00-\ud7af",  # Hangul
    # Ethiopic, Han and Yi
    3.0: r"\u1200-\u139f\u3100-\u312f\u3190-\ua4cf\uab00-\uab2f\ud7b0-\ufaff\U00020001-\U0010ffff",
}
_TATWEEL = "\u0640"  # it only stretches an Arabic word

_SHORT = 50  # frames; an estimate below this is raised towards it
_MOST_STRETCH = 4  # of a clip's pace, against the usual one
# A text that would pass the first of these, in seconds, is cut into pieces within the second.
_CUT_ABOVE, _CUT_TO = 30, 15
# Where to cut, from best to worst.
_PLACES = (r"\p{Terminal_Punctuation}+[\p{Pe}\p{Pf}\"']*(?:\s+|(?=\P{ASCII}))", r"\s+", r"\X")


@lru_cache(maxsize=4096)
def _weight_of(char: str) -> float:
    category = "M" if char == _TATWEEL else unicodedata.category(char)[0]
    if category in _BY_CATEGORY:
        return _BY_CATEGORY[category]
    return next((own for own, blocks in _BY_BLOCK.items() if regex.match(f"[{blocks}]", char)), 1.0)


def weight(text: str) -> float:
    return sum(map(_weight_of, text))


@dataclass(frozen=True)
class Pace:
    weight_per_frame: float = 14.1 / 25  # upstream's, without a clip: "Nice to meet you." in a second

    @classmethod
    def of_clip(cls, transcript: str, frames: int) -> "Pace":
        """Bounded, since a transcript that lacks most of the clip's words would make any text last minutes."""
        return cls(max(weight(transcript) / frames, cls.weight_per_frame / _MOST_STRETCH))

    def frames(self, text: str, speed: float = 1.0) -> int:
        estimate = weight(text) / self.weight_per_frame
        if estimate < _SHORT:
            estimate = _SHORT * (estimate / _SHORT) ** (1 / 3)
        return max(1, int(estimate / speed))


def shares(total: int, weights: Sequence[float]) -> list[int]:
    """Whole numbers in proportion to the weights, which add up to `total`."""
    ends = [0, *accumulate(weights)]
    return [end - start for start, end in pairwise(round(total * end / ends[-1]) for end in ends)]


def pieces(text: str, frames: int, frame_rate: float) -> list[tuple[str, int]]:
    """Each with its share of the frames."""
    if frames <= _CUT_ABOVE * frame_rate:
        return [(text, frames)]
    texts = list(_halved(text, weight(text) * _CUT_TO * frame_rate / frames))
    return [(own, max(1, share)) for own, share in zip(texts, shares(frames, list(map(weight, texts))), strict=True)]


def _halved(text: str, most: float) -> Iterator[str]:
    cut = _middle(text) if weight(text) > most else None
    if cut is None:
        yield text
    else:
        for half in (text[:cut], text[cut:]):
            yield from _halved(half.strip(), most)


def _middle(text: str) -> int | None:
    """The best place that leaves each side a quarter of the weight, and is not in a tag."""
    before = [0, *accumulate(map(_weight_of, text))]
    in_tags = {index for tag in regex.finditer(PATTERN, text) for index in range(tag.start() + 1, tag.end())}

    def offset(index: int) -> float:
        return math.inf if index in in_tags else abs(before[index] / before[-1] - 0.5)

    for place in _PLACES:
        best = min((found.end() for found in regex.finditer(place, text)), key=offset, default=0)
        if offset(best) <= 0.25:
            return best
    return None
