"""What an engine takes: one segment's tokens, with the request, the voice and the state of its utterance."""

import itertools
import threading
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import mlx.core as mx
    from numpy.typing import NDArray

    from mlx_engines.audio.clip import Audio
    from mlx_engines.g2p.text.lexicon import Lexicon
    from mlx_engines.g2p.types import Tokens


@dataclass(frozen=True, kw_only=True)
class Request:
    """How a text is to be spoken. It has been checked, and never changes."""

    language: str  # the model's own tag
    locale: str  # the user's tag, which may carry a region that the model does not
    seed: int
    normalize: bool
    prephonemized: bool
    lexicon: "Lexicon | None"
    pause: float
    first_chunk: int
    chunk: int
    names_language: bool = True  # False when the language is only the model's default
    direction: bool = True  # whether tags, SSML and names in the text are followed
    join_sentences: bool = False
    code_blocks: str = "read"
    timings: bool = False
    batch_size: int = 1  # the most segments to generate at once
    options: Mapping[str, Any]  # those of the engine's own that the user set
    stretch: float = 1  # the part of the speed that the model cannot do itself
    sample_rate: int | None = None  # when it is not the model's

    def chunk_sizes(self, lookahead: int = 0) -> Iterator[int]:
        """Frames to feed at each step, so that chunks of the chosen sizes come out."""
        return itertools.chain([self.first_chunk + lookahead], itertools.repeat(self.chunk))


@dataclass(frozen=True)
class Reference:
    """A clip of the voice to clone: mono, at its own rate, within the model's limits."""

    audio: "Audio"
    text: str | None
    codes: "NDArray[Any] | None" = None  # (frames, codebooks), when a saved voice came as this engine's own codes


@dataclass(frozen=True, kw_only=True)
class Voice:
    """Who speaks: one of the model's speakers, or a clone of some clips."""

    speaker: int  # its place in the manifest's voices
    blend: tuple[tuple[int, float], ...] = ()  # speakers with shares that add up to one; `speaker` has the largest
    references: tuple[Reference, ...] = ()  # empty unless the voice is cloned
    key: str | None = None  # equal for equal references, to key what an engine keeps between utterances
    transcriber: "Callable[[Audio], str] | None" = None  # for a clip that lacks a transcript and needs one
    folder: Path | None = None  # where a saved voice keeps its conditioning
    conditioning: "Mapping[str, mx.array]" = field(default_factory=dict)  # from `CloningEngine.condition`


@dataclass(frozen=True, eq=False)
class Example:
    """A spoken segment that later ones follow, so that a voice which the model invented stays the same."""

    tokens: "Tokens"  # the job's own object
    frames: "NDArray[Any]"  # codes or latents


@dataclass
class UtteranceState:
    """All that changes from one segment of a text to the next."""

    cancel: threading.Event = field(default_factory=threading.Event)  # the caller's, which others may share
    abandoned: bool = False  # ends this utterance alone
    examples: list[Example] = field(default_factory=list)  # the engine adds them; a resumed narration has them back
    memory: Any = None  # the engine's own, for what it can compute again

    def forget(self, tokens: "Tokens") -> None:
        """Before another attempt at a segment."""
        self.examples[:] = [example for example in self.examples if example.tokens is not tokens]

    def is_cancelled(self) -> bool:
        return self.abandoned or self.cancel.is_set()


@dataclass(frozen=True, eq=False)
class Job:
    """One segment. Its audio does not depend on the jobs that it shares a batch with."""

    tokens: "Tokens"
    request: Request
    voice: Voice
    state: UtteranceState
    key: "mx.array"  # the source of all its randomness
    loop: Any = None  # the `TokenLoop` of its batch, if it has one
