"""Keeping a voice that has no reference the same from segment to segment.

The model invents such a voice anew in each conversation. So a speaker's first segments stay in the prompt as earlier
turns, until they hold enough speech. After that the prompt stops growing, and a segment costs the same wherever it is.
"""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from mlx_engines.contract.job import Example
from mlx_engines.g2p.models.fish import speakers_in
from mlx_engines.g2p.types import Tokens
from mlx_engines.generation.prompts import PromptCache

_ENOUGH = 108  # frames of one speaker: five seconds
_MOST = 2048  # positions in all the turns


class Conversation:
    """One utterance's kept turns. `cloned` are the speakers that references already fix."""

    def __init__(self, turns: list[Example], cloned: Iterable[int], prompts: PromptCache) -> None:
        self.turns = turns  # their frames are (1, time, codebooks)
        self.prompts = prompts  # for prompts with turns, which no other utterance can use
        self._cloned = set(cloned)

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
            self.turns.append(Example(tokens, np.array([frames], np.int32)))
