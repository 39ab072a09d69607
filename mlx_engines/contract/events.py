"""What an engine yields. `row` is a job's place in the batch."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mlx_engines.audio.clip import Samples


@dataclass(frozen=True)
class Chunk:
    """The next samples of a row, at the model's rate."""

    row: int
    samples: "Samples"


@dataclass(frozen=True)
class Alignment:
    """Where a row's tokens lie in its audio, from an engine that knows."""

    row: int
    ends: tuple[int, ...]  # for each token, the sample of the segment before which it ends


@dataclass(frozen=True)
class Progress:
    """A step of work that gave no audio. Here other utterances take their turn, and this one can be abandoned."""

    stage: str


Event = Chunk | Alignment | Progress
