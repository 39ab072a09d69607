"""The words that will be spoken, without a model."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from mlx_engines.g2p.text.direction.cues import Style
from mlx_engines.g2p.text.frontend import FrontEnd
from mlx_engines.g2p.text.lexicon import Lexicon
from mlx_engines.g2p.types import Delivery, Phonemes
from mlx_engines.notices import Warnings, warn
from mlx_engines.options import match_language
from mlx_engines.synthesis.text_input import Text, fragments_of

_MAX_CHARS = 1000  # above every engine's own limit


class _AnyVoice(Warnings):
    """With no model to ask, every name is a voice."""

    def __init__(self, style: Style, members: Mapping[str, Mapping[str, Any]]) -> None:
        super().__init__()
        self.names = members.keys()
        self._style, self._styles = style, {}
        for name, entry in members.items():
            lexicon = Lexicon.load(entry["lexicon"]) if "lexicon" in entry else style.lexicon
            self._styles[name] = replace(style, language=entry.get("language", style.language), lexicon=lexicon)

    def style(self, delivery: Delivery) -> Style:
        style = self._styles.get(delivery.voice or "", self._style)
        if delivery.language is None or match_language(delivery.language, [style.language]):
            return style
        return replace(style, language=delivery.language)


def normalize_text(
    text: Text,
    language: str | None = None,
    *,
    lexicon: str | os.PathLike[str] | Mapping[str, str] | None = None,
    code_blocks: str | None = None,
    cast: str | os.PathLike[str] | Mapping[str, Any] | None = None,
    direction: bool = True,
) -> list[str]:
    """The words that will be spoken, one string for each segment. An engine may cut a long segment further.

    Args:
        text: A string, or its fragments.
        language: A tag such as "en" or "pt-BR". Default: "en".
        lexicon: A file's path, or a mapping. Its phonemes are shown between slashes.
        code_blocks: "read", "skip" or "announce". Default: "read".
        cast: As for `TTS.stream`. Its names, languages and lexicons count here.
        direction: Whether `[pause:2s]`, `[voice:NAME]` and SSML are direction, and so not spoken.
    """
    fragments = fragments_of(text)
    style = Style(
        "en" if language is None else language, _MAX_CHARS, None if lexicon is None else Lexicon.load(lexicon)
    )
    members = {}
    if cast is not None:
        from mlx_engines.synthesis.cast_file import read_cast

        members = read_cast(cast)
    front_end = FrontEnd(
        style.language,
        max_chars=style.max_chars,
        lexicon=style.lexicon,
        cast=_AnyVoice(style, members) if direction else None,
        code_blocks="read" if code_blocks is None else code_blocks,
    )
    spoken: list[str] = []
    unspoken: dict[str, None] = {}
    for segment in front_end.read(fragments):
        unspoken |= dict.fromkeys(segment.unspoken)
        if segment.parts:
            spoken.append("".join(f"/{p.symbols}/" if isinstance(p, Phonemes) else p for p in segment.parts))
    if unspoken:
        more = f" and {len(unspoken) - 12} more" if len(unspoken) > 12 else ""
        warn(f"left out what has no reading: {', '.join(f'{piece!r:.40}' for piece in list(unspoken)[:12])}{more}")
    return spoken
