"""What an engine declares. Its `spec.py` stays light, by naming the heavy parts instead of importing them."""

import pkgutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, Literal, Protocol, TypeVar, runtime_checkable

from mlx_engines.contract.events import Event
from mlx_engines.contract.job import Job, Reference, Request, Voice
from mlx_engines.options import Option

if TYPE_CHECKING:
    import mlx.core as mx
    from mlx import nn

    from mlx_engines.bundles.bundle import Bundle
    from mlx_engines.contract.training import Training
    from mlx_engines.converters.conversion import Recipe
    from mlx_engines.g2p.types import Tokenizer
    from mlx_engines.nn.export.declare import Component
    from mlx_engines.nn.weights import Weights


T = TypeVar("T")


@dataclass(frozen=True)
class Lazy(Generic[T]):
    """An object that is imported when it is first needed."""

    path: str  # "module:name", under `mlx_engines`

    def load(self) -> T:
        found: T = pkgutil.resolve_name(f"mlx_engines.{self.path}")
        return found


@dataclass(frozen=True)
class EngineInfo:
    name: str
    summary: str
    streaming: str
    run_on: str  # which weights and devices it has really been run on
    options: tuple[Option, ...]
    first_chunk: int  # frames in a segment's first streamed chunk
    chunk: int  # frames in each later one
    block: int  # frames decoded at once when nobody is waiting to listen
    clones: bool = False  # follows from `EngineSpec.cloning`


@dataclass(frozen=True)
class Cloning:
    """What a model asks of reference clips."""

    min_seconds: float
    max_seconds: float
    transcript: Literal["unused", "optional", "required"]
    max_clips: int = 1


class Engine(Protocol):
    """Speaks with a network. Between utterances it keeps only what can be computed again, such as prefilled prompts."""

    vocabulary_size: int

    def generate(self, job: Job) -> Iterator[Event]:
        """The job's audio in chunks, with `Progress` often enough that no step of work is long."""


@runtime_checkable
class CloningEngine(Engine, Protocol):
    def condition(self, references: Sequence[Reference]) -> "dict[str, mx.array]":
        """All that `generate` needs of a voice. It is cached, and comes back as `Voice.conditioning`."""


@dataclass(frozen=True, kw_only=True)
class Family:
    """Models that share a recipe."""

    name: str
    checkpoint: str  # the pattern of a file name that marks an upstream checkpoint as this family's
    recipe: "Lazy[Recipe]"
    network: "Lazy[Callable[[Weights], nn.Module]]"  # it holds all of a bundle's tensors
    engine: "Lazy[Callable[..., Any]]"  # from that network, the bundle and a `Compute`
    notice: Path | None = None  # a licence notice that every bundle must carry
    half_dtype: Literal["float16", "bfloat16"] = "float16"  # bfloat16 where upstream trains in it
    # Tells apart checkpoints that the pattern alone cannot, from a file or folder that matches it.
    recognizes: Callable[[Path], bool] = lambda path: True
    # Knows a checkpoint that the pattern cannot describe, such as two paths in one name.
    claims: Callable[[Path], bool] = lambda path: False
    bundles_of: str | None = None  # for another back end of an engine: that engine, whose models it runs
    runs_packages: bool = False  # it has no network: its engine takes the bundle and a folder of CoreML packages
    training: "Lazy[Training] | None" = None  # for a family that can be fine-tuned


@dataclass(frozen=True, kw_only=True)
class EngineSpec(Family):
    info: EngineInfo
    max_chars: int  # in one segment of alphabetic text
    joins_sentences: bool = False  # a segment has a high fixed cost, so narration makes fewer and longer ones
    tokenizer: "Lazy[Callable[[Bundle], Tokenizer]]"
    tags: str | None = None  # a pattern for inline tags that must reach the tokenizer unchanged; see `g2p.tags`
    # Sees a request before any work, to refuse or warn about what only the engine can judge.
    check: "Callable[[Bundle, Request, Voice], None]" = lambda bundle, request, voice: None
    # For an engine that clones. It raises `InputError` for a variant that cannot, naming one that can.
    cloning: "Callable[[Bundle], Cloning] | None" = None
    # The way out when a voice is unknown, for a variant without voices of its own; else they are listed.
    voice_hint: "Callable[[Bundle], str | None]" = lambda bundle: None
    blends: bool = False  # a voice may be a weighted mean of its own, as in `af_bella(2)+af_sky(1)`
    # The language of one of its own voices, where each has one. It is then the default for that voice.
    voice_language: Callable[[str], str | None] = lambda voice: None
    # For an `EditingEngine`: the longest recording that it takes, before and after the edit.
    max_edit_seconds: float | None = None
    # For a `ConvertingEngine`: the longest piece of a recording that it takes.
    max_conversion_seconds: float | None = None
    # What `export_coreml` writes, from the network.
    exports: "Lazy[Callable[[Any], Sequence[Component]]] | None" = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "info", replace(self.info, clones=self.cloning is not None))
