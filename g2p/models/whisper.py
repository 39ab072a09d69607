"""Whisper's subwords, from its vocabulary alone."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from mlx_engines.g2p.bpe import Bpe, byte_level, byte_level_text


class Subwords:
    def __init__(self, vocabulary: Sequence[str]) -> None:
        self._vocabulary = vocabulary

    def text(self, tokens: Iterable[int]) -> str:
        return byte_level_text(self._vocabulary[token] for token in tokens)

    def ids(self, text: str) -> list[int]:
        """Control tokens, such as `<|endoftext|>`, are spelt out."""
        return self._bpe.encode(text.encode(errors="ignore").decode())  # the library refuses a lone surrogate

    @cached_property
    def _bpe(self) -> Bpe:
        """Upstream has no list of merges: it joins the neighbours that spell the subword with the lowest id."""
        ids = {piece: token for token, piece in enumerate(self._vocabulary)}
        splits = ((piece[:cut], piece[cut:]) for piece in ids for cut in range(1, len(piece)))
        merges = "\n".join(f"{left} {right}" for left, right in splits if left in ids and right in ids)
        return Bpe(byte_level(ids, merges, {}))
