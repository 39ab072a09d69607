"""What an engine takes to replace words in a recording."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, Protocol, runtime_checkable

from mlx_engines.contract.events import Event
from mlx_engines.contract.job import Request

if TYPE_CHECKING:
    import mlx.core as mx

    from mlx_engines.audio.clip import Audio


class EditSpan(NamedTuple):
    """A stretch of the recording that is spoken anew. All three are seconds."""

    start: float
    end: float
    length: float  # of what takes its place


@dataclass(frozen=True, eq=False)
class EditJob:
    recording: "Audio"  # mono, at its own rate, not silent, and within the model's limit
    text: str  # all that the result says
    spans: tuple[EditSpan, ...]  # in order, apart, and inside the recording
    request: Request
    key: "mx.array"  # the source of all its randomness


@runtime_checkable
class EditingEngine(Protocol):
    def edit(self, job: EditJob) -> Iterator[Event]:
        """The whole edited recording in chunks, with `Progress` as in `Engine.generate`."""
