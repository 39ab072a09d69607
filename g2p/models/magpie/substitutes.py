"""Stand-ins for marks that a language has no token for, so that their pause is not just lost."""

import re
from collections.abc import Container

_DASHES = re.compile(r" ?([‒–—―])+ ?")
_NEAREST = {"…": "...", "॥": "।", "·": " "} | dict.fromkeys("«»„“”", '"') | dict.fromkeys("‹›‚‘", "'")


def substitute(text: str, known: Container[str], opens_segment: bool) -> str:
    def pause(dashes: re.Match[str]) -> str:
        if dashes[1] in known:
            return dashes[0]
        if dashes.start() == 0:
            return "" if opens_segment else ", "
        return " " if text[dashes.start() - 1] in ",.;:!?…" else ", "

    return "".join(mark if mark in known else _NEAREST.get(mark, mark) for mark in _DASHES.sub(pause, text))
