"""A document's own language, as the default for the model and for speaking."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from mlx_engines.errors import InputError
from mlx_engines.loading import registry
from mlx_engines.loading.resolve import default_entry
from mlx_engines.notices import warn
from mlx_engines.options import match_language
from mlx_engines.synthesis.tts import TTS, load


def load_for(language: str | None, arguments: Mapping[str, Any]) -> TTS:
    """`load`. If the arguments leave it open and the engine's usual model lacks the language, one that has it."""
    engine = registry.SPECS.get(arguments.get("engine") or registry.DEFAULT.name)
    if language and engine and arguments.get("model") is None and arguments.get("language") is None:
        with suppress(InputError):  # it has none, which `spoken_language` warns of
            if match_language(language, default_entry(engine).languages) is None:
                arguments = {**arguments, "model": default_entry(engine, language).name}
    return load(**arguments)


def spoken_language(language: str | None, tts: TTS, given: Mapping[str, Any]) -> str | None:
    """None if the user has chosen one, or a voice that has its own."""
    voice = str(given.get("voice", "")).casefold()
    voices_own = any(tts._spec.voice_language(name) for name in tts.voices if name.casefold() == voice)
    if not language or tts._language or "language" in given or voices_own:
        return None
    if match_language(language, tts.languages) is None:
        warn(f"the document says that its language is {language!r:.40}, which {tts.name} does not speak")
        return None
    return language
