"""One utterance's settings, once they have been checked."""

import itertools
import threading
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import mlx.core as mx

    from mlx_engines.audio.clip import Audio
    from mlx_engines.g2p.text.lexicon import Lexicon


@dataclass(frozen=True)
class Reference:
    """A clip of the voice to clone: mono, at its own rate, within the model's limits."""

    audio: "Audio"
    text: str | None


@dataclass(frozen=True)
class Settings:
    speaker: int  # the voice's place in the manifest
    language: str  # the model's own tag
    locale: str  # the user's tag, which may carry a region that the model does not
    seed: int
    normalize: bool
    prephonemized: bool
    lexicon: "Lexicon | None"
    pause: float
    first_chunk: int
    chunk: int
    options: Mapping[str, Any]  # those of the engine's own that the user set
    sample_rate: int | None = None  # when it is not the model's
    cancel: threading.Event = field(default_factory=threading.Event)
    references: tuple[Reference, ...] = ()  # empty unless the voice is cloned
    voice_key: str | None = None  # equal for equal references, to key what an engine keeps between utterances
    transcriber: "Callable[[Audio], str] | None" = None  # for a clip that lacks a transcript and needs one
    voice_folder: Path | None = None  # where a saved voice keeps its conditioning
    conditioning: "Mapping[str, mx.array] | None" = None
    memory: dict[str, Any] = field(default_factory=dict)  # what the engine keeps from one segment to the next

    def chunk_sizes(self, lookahead: int = 0) -> Iterator[int]:
        """Frames to feed at each step, so that chunks of the chosen sizes come out."""
        return itertools.chain([self.first_chunk + lookahead], itertools.repeat(self.chunk))
