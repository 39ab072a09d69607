"""An engine's own inline tags, which the front end passes on as they are written."""

from dataclasses import replace

import regex

from mlx_engines.g2p.types import Segment


class Turns:
    """A tag that its pattern captures as `turn` names a speaker, and holds until the next: each segment repeats it."""

    def __init__(self, tags: regex.Pattern[str]) -> None:
        self._tags = tags
        self._current = ""

    def carry(self, segment: Segment) -> Segment:
        if not segment.parts or "turn" not in self._tags.groupindex:
            return segment
        first, *rest = segment.parts
        opening = self._tags.match(first) if isinstance(first, str) else None
        if self._current and not (opening and opening["turn"]):
            tagged = (self._current + first,) if isinstance(first, str) else (self._current, first)
            segment = replace(segment, parts=(*tagged, *rest))
        for part in segment.parts:
            for tag in self._tags.finditer(part) if isinstance(part, str) else ():
                self._current = tag["turn"] or self._current
        return segment
