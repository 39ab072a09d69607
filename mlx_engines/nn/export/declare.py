"""What an engine exports: its own MLX functions, each with named inputs of fixed shapes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from mlx_engines.converters.conversion import Tier

if TYPE_CHECKING:
    import mlx.core as mx

NEXT = "next_"  # before a state's name, the output that the next call takes as that state


@dataclass(frozen=True)
class Port:
    shape: tuple[int, ...]
    about: str = ""
    dtype: Literal["float32", "int32"] = "float32"
    wide: bool = False  # whether every float that depends on this input stays in float32


@dataclass(frozen=True, kw_only=True)
class Component:
    """One CoreML function. `streaming.audio_decoder` makes one from a decoder that streams with a `Carry`."""

    name: str
    # Takes the inputs and the state by keyword, and must evaluate nothing. Returns the outputs and the next state.
    function: "Callable[..., Mapping[str, mx.array]]"
    inputs: Mapping[str, Port]
    outputs: Mapping[str, str]  # what each one means
    usage: str  # how an app drives it
    state: Mapping[str, Port] = field(default_factory=dict)  # zeros at the start of an utterance
    # Inputs that CoreML keeps in an `MLState`, in float16. The function returns the next value of those that change.
    mlstate: Mapping[str, Port] = field(default_factory=dict)
    facts: Mapping[str, Any] = field(default_factory=dict)  # the figures that `usage` names, as JSON
    package: str | None = None  # components that name the same package share their weights in it
    tier: Tier = Tier.BULK
    half: bool = True  # whether it may compute in float16
    in_float32: "Component | None" = None  # exported instead for float32 arithmetic, which an `MLState` would round
    format_version: int = 1  # the first of `description.json` in which the component is driven this way
