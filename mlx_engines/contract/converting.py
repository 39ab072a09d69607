"""What an engine takes to say a recording's words in another voice."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol, runtime_checkable

from mlx_engines.contract.events import Event
from mlx_engines.contract.job import Request, Voice

if TYPE_CHECKING:
    import mlx.core as mx

    from mlx_engines.audio.clip import Audio


@dataclass(frozen=True, eq=False)
class ConversionJob:
    recording: "Audio"  # one piece of it: mono, at its own rate, and within the model's limit
    request: Request
    voice: Voice
    key: "mx.array"  # the source of all its randomness


@runtime_checkable
class ConvertingEngine(Protocol):
    def convert(self, job: ConversionJob) -> Iterator[Event]:
        """The piece in the job's voice, with `Progress` as in `Engine.generate`."""
