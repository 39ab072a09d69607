"""Keeping a voice that has no reference the same from segment to segment.

The model invents such a voice anew in each conversation. So a speaker's first segments stay in the prompt as earlier
turns, until they hold enough speech. After that the prompt stops growing, and a segment costs the same wherever it is.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import mlx.core as mx

from mlx_engines.g2p.models.fish import speakers_in
from mlx_engines.g2p.types import Tokens
from mlx_engines.generation.prompts import PromptCache

_ENOUGH = 108  # frames of one speaker: five seconds
_MOST = 2048  # positions in all the turns


@dataclass(frozen=True, eq=False)
class Turn:
    tokens: Tokens
    frames: mx.array  # (1, time, codebooks)


class Conversation:
    """One utterance's kept turns. `cloned` are the speakers that references already fix."""

    def __init__(self, cloned: Iterable[int], prompts: PromptCache) -> None:
        self.turns: list[Turn] = []
        self.prompts = prompts  # for prompts with turns, which no other utterance can use
        self._cloned = set(cloned)

    def begin(self, tokens: Tokens) -> None:
        """A second attempt at a segment replaces the first."""
        self.turns = [turn for turn in self.turns if turn.tokens is not tokens]

    def wants(self, tokens: Tokens, frames: int = 1) -> bool:
        """Whether a segment would be kept, if it came to that many frames."""
        spoken: Counter[int] = Counter()
        for turn in self.turns:
            spoken.update(dict.fromkeys(speakers_in(turn.tokens.phonemes), turn.frames.shape[1]))
        unsettled = any(spoken[speaker] < _ENOUGH for speaker in set(speakers_in(tokens.phonemes)) - self._cloned)
        held = sum(len(turn.tokens.ids) + turn.frames.shape[1] for turn in self.turns)
        return unsettled and held + len(tokens.ids) + frames <= _MOST

    def offer(self, tokens: Tokens, frames: list[list[int]]) -> None:
        if self.wants(tokens, len(frames)):
            self.turns.append(Turn(tokens, mx.array([frames], mx.int32)))
