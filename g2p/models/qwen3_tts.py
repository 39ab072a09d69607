"""Qwen3-TTS reads Qwen's byte-level subwords. Its control tokens are not in this vocabulary, so no text gives one."""

from collections.abc import Mapping, Sequence
from typing import Any

from mlx_engines.errors import InputError
from mlx_engines.g2p.bpe import Bpe, byte_level
from mlx_engines.g2p.types import Part, TokenizerFiles, Tokens

# Qwen's pattern for words, as its vocabulary was trained.
_WORDS = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)


def describe(vocabulary: Mapping[str, int], merges: str) -> tuple[dict[str, Any], int]:
    """The tokenizer's description, from `vocab.json` and `merges.txt`, and how many ids it has."""
    description = byte_level(vocabulary, merges, {}, split=_WORDS, nfc=True)
    return description, Bpe(description).size


class Qwen3Tokenizer:
    def __init__(self, description: Mapping[str, Any]) -> None:
        self._bpe = Bpe(description)

    def ids(self, text: str) -> list[int]:
        return self._bpe.encode(text.encode(errors="ignore").decode())  # the library refuses a lone surrogate

    def encode(self, parts: Sequence[Part], language: str) -> Tokens:
        words = [part for part in parts if isinstance(part, str)]
        if len(words) < len(parts):
            raise InputError("qwen3-tts reads text, not phonemes; respell the word instead")
        text = "".join(words).strip()
        return Tokens(tuple(self.ids(text)), text)


def load(files: TokenizerFiles) -> Qwen3Tokenizer:
    return Qwen3Tokenizer(files.read_json("tokenizer.json"))
