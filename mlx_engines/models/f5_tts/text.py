"""Text that the model must take in one piece: a clip's transcript, and that of an edited recording."""

from collections.abc import Sequence

from mlx_engines.contract.job import Request
from mlx_engines.errors import InputError
from mlx_engines.g2p.models.f5_tts import F5Tokenizer, SizedTokens
from mlx_engines.g2p.types import Part
from mlx_engines.generation.transcripts import for_transcript, normalized
from mlx_engines.notices import warn


def encode_whole(tokenizer: F5Tokenizer, text: str, request: Request) -> SizedTokens:
    return _encoded(tokenizer, *normalized(text, request), request)


def encode_transcript(tokenizer: F5Tokenizer, text: str, request: Request, languages: Sequence[str]) -> SizedTokens:
    """It ends as a sentence, or else the model may go on with its last words."""
    parts, unspoken = normalized(text, for_transcript(text, request, languages))
    end = parts[-1] if parts and isinstance(parts[-1], str) else ""
    # Upstream adds one space with the full stop, and another before the text.
    ending = "" if end.endswith("。") else "  " if end.endswith(".") else ".  "
    return _encoded(tokenizer, [*parts, ending], unspoken, request)


def _encoded(tokenizer: F5Tokenizer, parts: Sequence[Part], unspoken: Sequence[str], request: Request) -> SizedTokens:
    tokens = tokenizer.encode(parts, request.language)
    left_out = " ".join(dict.fromkeys((*unspoken, *tokens.unspoken)))
    if not tokens.ids:
        cause = f"this model cannot read {left_out!r:.80}" if left_out else "it has no words"
        raise InputError(f"there is nothing to speak in the transcript: {cause}")
    if left_out:
        warn(f"left out of the transcript what this model cannot read: {left_out!r:.80}")
    return tokens
