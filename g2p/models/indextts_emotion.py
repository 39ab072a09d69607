"""The question that IndexTTS's emotion model was trained on, and the text of its answer."""

from collections.abc import Mapping, Sequence
from typing import Any

from mlx_engines.errors import CheckpointError
from mlx_engines.g2p.bpe import Bpe

_TASK = "文本情感分类"  # "classify the text's emotion"
_END, _END_OF_THOUGHT = "<|endoftext|>", "</think>"


class EmotionTokenizer:
    def __init__(self, description: Mapping[str, Any]) -> None:
        self._bpe = Bpe(description)
        if _END not in self._bpe.added:
            raise CheckpointError(f"the emotion model's tokenizer lacks {_END}; download it again")
        self.size, self.end = self._bpe.size, self._bpe.added[_END]

    def question(self, text: str) -> list[int]:
        text = text.encode(errors="ignore").decode()  # the library refuses a lone surrogate
        task, asked, cue = map(self._bpe.encode, (f"System: {_TASK}", f"\nHuman: {text}", "\nAssistant:"))
        return [*task, self.end, *asked, self.end, *cue]

    def answer(self, ids: Sequence[int]) -> str:
        thought = self._bpe.added.get(_END_OF_THOUGHT)
        start = max((index + 1 for index, token in enumerate(ids) if token == thought), default=0)
        subwords = min(self._bpe.added.values())
        return self._bpe.decode([token for token in ids[start:] if token < subwords])
