"""Text that the model must take in one piece: a clip's transcript, and that of an edited recording."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

from mlx_engines.contract.job import Request
from mlx_engines.errors import InputError
from mlx_engines.g2p.models.f5_tts import F5Tokenizer, SizedTokens, is_han
from mlx_engines.g2p.text.frontend import FrontEnd
from mlx_engines.g2p.types import Part
from mlx_engines.notices import warn

_WHOLE = 4000  # characters; no sentence of half a minute is cut at this length


def encode_whole(tokenizer: F5Tokenizer, text: str, request: Request) -> SizedTokens:
    return _encoded(tokenizer, *_normalized(text, request), request)


def encode_transcript(tokenizer: F5Tokenizer, text: str, request: Request, languages: Sequence[str]) -> SizedTokens:
    """It ends as a sentence, or else the model may go on with its last words."""
    # The clip need not be in the language of the text.
    if "zh" in languages and any(map(is_han, text)):
        request = replace(request, locale="zh")
    elif request.language == "zh":
        request = replace(request, locale=languages[0])
    parts, unspoken = _normalized(text, replace(request, prephonemized=False))
    end = parts[-1] if parts and isinstance(parts[-1], str) else ""
    # Upstream adds one space with the full stop, and another before the text.
    ending = "" if end.endswith("。") else "  " if end.endswith(".") else ".  "
    return _encoded(tokenizer, [*parts, ending], unspoken, request)


def _normalized(text: str, request: Request) -> tuple[list[Part], list[str]]:
    """Its sentences, joined, and what had to be left out."""
    front_end = FrontEnd(
        request.locale,
        max_chars=_WHOLE,
        normalize=request.normalize,
        lexicon=request.lexicon,
        prephonemized=request.prephonemized,
    )
    parts: list[Part] = []
    unspoken: list[str] = []
    for segment in chain(front_end.feed(text), front_end.finish()):
        if parts and segment.parts and not str(parts[-1]).endswith(tuple("。！？」』")):
            parts.append(" ")
        parts += segment.parts
        unspoken += segment.unspoken
    return parts, unspoken


def _encoded(tokenizer: F5Tokenizer, parts: Sequence[Part], unspoken: Sequence[str], request: Request) -> SizedTokens:
    tokens = tokenizer.encode(parts, request.language)
    left_out = " ".join(dict.fromkeys((*unspoken, *tokens.unspoken)))
    if not tokens.ids:
        cause = f"this model cannot read {left_out!r:.80}" if left_out else "it has no words"
        raise InputError(f"there is nothing to speak in the transcript: {cause}")
    if left_out:
        warn(f"left out of the transcript what this model cannot read: {left_out!r:.80}")
    return tokens
