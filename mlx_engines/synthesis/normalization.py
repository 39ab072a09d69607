"""The words that will be spoken, without a model."""

import os
from collections.abc import Mapping

from mlx_engines.g2p.text.frontend import FrontEnd
from mlx_engines.g2p.text.lexicon import Lexicon
from mlx_engines.g2p.types import Phonemes
from mlx_engines.notices import warn
from mlx_engines.synthesis.text_input import Text, checked_text

_MAX_CHARS = 1000  # above every engine's own limit


def normalize_text(
    text: Text,
    language: str | None = None,
    *,
    lexicon: str | os.PathLike[str] | Mapping[str, str] | None = None,
    code_blocks: str | None = None,
) -> list[str]:
    """The words that will be spoken, one string for each segment. An engine may cut a long segment further.

    Args:
        text: A string, or its fragments.
        language: A tag such as "en" or "pt-BR". Default: "en".
        lexicon: A file's path, or a mapping. Its phonemes are shown between slashes.
        code_blocks: "read", "skip" or "announce". Default: "read".
    """
    text = checked_text(text)
    front_end = FrontEnd(
        "en" if language is None else language,
        max_chars=_MAX_CHARS,
        lexicon=None if lexicon is None else Lexicon.load(lexicon),
        code_blocks="read" if code_blocks is None else code_blocks,
    )
    spoken: list[str] = []
    unspoken: dict[str, None] = {}
    for segment in front_end.read([text] if isinstance(text, str) else text):
        unspoken |= dict.fromkeys(segment.unspoken)
        if segment.parts:
            spoken.append("".join(f"/{p.symbols}/" if isinstance(p, Phonemes) else p for p in segment.parts))
    if unspoken:
        more = f" and {len(unspoken) - 12} more" if len(unspoken) > 12 else ""
        warn(f"left out what has no reading: {', '.join(f'{piece!r:.40}' for piece in list(unspoken)[:12])}{more}")
    return spoken
