"""What a model adds to the one trainer: how a clip becomes an example, and that example's loss."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeVar

from mlx_engines.contract.job import Request

if TYPE_CHECKING:
    import mlx.core as mx

    from mlx_engines.audio.clip import Audio
    from mlx_engines.bundles.bundle import Bundle
    from mlx_engines.g2p.types import Tokens

Arrays = Mapping[str, "mx.array"]


@dataclass(frozen=True, eq=False)
class Clip:
    audio: "Audio"  # mono, at its own rate, within the limits, and with little silence at its ends
    text: str  # as the user wrote it, on one line
    language: str  # the model's own tag
    names_language: bool = field(default=True, kw_only=True)  # False when the language is only the model's default


@dataclass(frozen=True, eq=False)
class SpokenClip(Clip):
    """For an engine that speaks: the text as a `Job` would have it, were all of it one segment."""

    tokens: "Tokens"
    request: Request


@dataclass(frozen=True, kw_only=True)
class Part:
    """A network that can be trained without the others. The patterns are `fnmatch`'s, over a bundle's tensor names."""

    name: str
    lora: tuple[str, ...]  # each `Linear` or `Embedding` whose weight matches gets an adapter
    with_lora: tuple[str, ...] = ()  # tensors that are trained whole beside the adapters
    full: tuple[str, ...] = ()  # what full training changes; nothing, where the recipe has none
    by_default: bool = True  # else it is trained on request
    rank: int = 16
    alpha: float = 32  # an adapter's product is multiplied by alpha / rank
    learning_rate: float = 1e-4
    full_learning_rate: float = 1e-5


@dataclass(frozen=True)
class Setup:
    network: Any
    engine: Any  # built around that network
    bundle: "Bundle"
    parts: tuple[str, ...]  # the names of those being trained


@dataclass(frozen=True, kw_only=True)
class Changes:
    """How a tuned bundle differs from its base, besides the trained weights."""

    manifest: Mapping[str, Any] = field(default_factory=dict)  # such as `variant`, `voices` and `default_voice`
    json_files: Mapping[str, Any] = field(default_factory=dict)  # their whole content, by name
    tensors: Arrays = field(default_factory=dict)  # new or replaced; stored in float32
    dropped: tuple[str, ...] = ()  # patterns of tensors that the result has no use for


C = TypeVar("C", bound=Clip)


class Learner(ABC, Generic[C]):
    """One is built on a tuned network to make examples, and another on a plain one, in float32, for the rest.

    The second's `Linear` and `Embedding` layers may have adapters around them: call them, and read no `weight`.
    """

    def __init__(self, setup: Setup) -> None:
        self.setup = setup

    @abstractmethod
    def example(self, clip: C) -> Arrays:
        """What frozen networks make of a clip. It is kept on disk. An `InputError` leaves the clip out."""

    def common(self, examples: Iterable[Arrays]) -> Arrays:
        """Arrays that replace each example's own, such as one speaker embedding for all. The longest clip is first."""
        return {}

    def draw(self, example: Arrays, key: "mx.array") -> Arrays:
        """All that is random in a loss: noise, times, masks, dropped conditions."""
        return {}

    @abstractmethod
    def loss(self, example: Arrays, draws: Arrays) -> "mx.array":
        """A scalar, for one clip. It is not compiled, so it may read its arguments' values."""

    def changes(self, common: Arrays, voice: str) -> Changes:
        """`voice` is the user's name for a new preset."""
        return Changes()


@dataclass(frozen=True, kw_only=True)
class Training:
    """A family's recipe for fine-tuning. The optimiser is AdamW."""

    learner: Callable[[Setup], Learner[Any]]
    parts: "Callable[[Bundle], Sequence[Part]]"  # it raises `InputError` for a variant that cannot be trained
    refused_parts: Mapping[str, str] = field(default_factory=dict)  # why, by the name that a user might give
    model: str | None = None  # the catalog's name of the default base, where the family's default cannot be trained
    min_seconds: float = 1  # of a clip
    max_seconds: float = 30
    epochs: int = 10  # unless the user gives a number of steps
    batch_size: int = 4  # clips whose gradients are averaged for a step
    max_gradient_norm: float = 1
    weight_decay: float = 0.01
    betas: tuple[float, float] = (0.9, 0.999)
    warmup: float = 0.05  # the share of the steps over which the rate rises
    decay: Literal["none", "linear", "cosine"] = "none"
