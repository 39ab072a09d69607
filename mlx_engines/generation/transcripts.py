"""Text that a model must take in one piece, such as a clip's transcript."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

import regex

from mlx_engines.contract.job import Request
from mlx_engines.g2p.text.frontend import FrontEnd
from mlx_engines.g2p.types import Part

_WHOLE = 4000  # characters; no sentence of half a minute is cut at this length
# In this order, since Japanese and Korean may have Han too. The first language of each is the likeliest.
_SCRIPTS = {r"\p{Hiragana}|\p{Katakana}": ("ja",), r"\p{Hangul}": ("ko",), r"\p{Han}": ("zh", "yue", "ja")}
_SCRIPTS |= {r"\p{Cyrillic}": ("ru",)}


def for_transcript(text: str, request: Request, languages: Sequence[str]) -> Request:
    """A clip need not be in the language of the text. Where the transcript's script says so, this is its own."""
    request = replace(request, prephonemized=False)
    for script, written_in in _SCRIPTS.items():
        if regex.search(script, text) and (known := [tag for tag in written_in if tag in languages]):
            return request if request.language in known else replace(request, language=known[0], locale=known[0])
    if any(request.language in written_in for written_in in _SCRIPTS.values()):
        return replace(request, language=languages[0], locale=languages[0])
    return request


def normalized(text: str, request: Request, tags: str | None = None) -> tuple[list[Part], list[str]]:
    """Its sentences, joined, and what had to be left out."""
    front_end = FrontEnd(
        request.locale,
        max_chars=_WHOLE,
        normalize=request.normalize,
        lexicon=request.lexicon,
        prephonemized=request.prephonemized,
        tags=tags,
    )
    parts: list[Part] = []
    unspoken: list[str] = []
    for segment in chain(front_end.feed(text), front_end.finish()):
        if parts and segment.parts and not str(parts[-1]).endswith(tuple("。！？」』")):
            parts.append(" ")
        parts += segment.parts
        unspoken += segment.unspoken
    return parts, unspoken
