"""What an engine yields as it speaks a segment."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mlx_engines.audio.clip import Samples


@dataclass(frozen=True)
class Chunk:
    """The next samples, at the model's rate."""

    samples: "Samples"


@dataclass(frozen=True)
class Alignment:
    """Where the tokens lie in the audio, from an engine that knows.

    One that learns it as it speaks yields it again as it grows: `ends` then covers the first tokens only, and keeps
    what it said of them before. Tokens that it never reaches end with the audio.
    """

    ends: tuple[int, ...]  # for each token, the sample of the segment before which it ends


@dataclass(frozen=True)
class Progress:
    """A step of work that gave no audio. Here other utterances take their turn, and this one can be abandoned."""

    stage: str


@dataclass(frozen=True)
class Barrier:
    """The utterance's later segments depend on this one, so they must not start early. It precedes all other events."""


Event = Chunk | Alignment | Progress | Barrier

IN_TOKEN_LOOP = Progress("tokens")  # from the first of these on, any row of the batch moves this one along
