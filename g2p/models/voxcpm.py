"""VoxCPM reads MiniCPM's subwords, but Chinese a character at a time."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from mlx_engines.errors import InputError
from mlx_engines.g2p.bpe import Bpe
from mlx_engines.g2p.models.voxcpm_tags import BETWEEN_SENTENCES, PHONEMES
from mlx_engines.g2p.types import Part, TokenizerFiles, Tokens

_CHINESE_WORD = re.compile(r"[\u4e00-\u9fff]{2,}")
_ENDS_IN_A_WORD = re.compile(r"[^\W\u3040-\u9fff]$")


def joined(transcript: str, text: str) -> str:
    """Upstream puts nothing between the two, which fuses two words when the transcript has no last punctuation."""
    return f"{transcript} {text}" if _ENDS_IN_A_WORD.search(transcript) else transcript + text


def instructed(instruction: str, text: str) -> str:
    """A parenthesis inside the instruction would end it, and the rest would be spoken."""
    instruction = " ".join(re.sub("[()（）]", "", instruction).split())
    return f"({instruction}){text}" if instruction else text


def _braced(symbols: str) -> str:
    """A lexicon's pronunciation. English has a word in each pair of braces, and pinyin a syllable."""
    if re.search(r"[A-Z\d}]z$", symbols):  # the front end has added a possessive's ending, in IPA
        return f"{_braced(symbols[:-1])}'s"
    pieces = re.sub("[{}]", " ", symbols).split()
    braced = "".join(f"{{{piece}}}" for piece in (pieces if symbols.islower() else [" ".join(pieces)]))
    if not re.fullmatch(f"(?:{PHONEMES})+", braced):
        raise InputError(f"voxcpm cannot pronounce /{symbols:.60}/; write /HH AH0 L OW1/ in ARPAbet, or /ni3 hao3/")
    return braced


class VoxCpmTokenizer:
    sentence_tags = BETWEEN_SENTENCES

    def __init__(self, description: Mapping[str, Any]) -> None:
        self._bpe = Bpe(description)
        self.size = self._bpe.size
        vocabulary: Mapping[str, int] = description["model"]["vocab"]
        unknown = vocabulary.get("<unk>", 0)
        self._characters = {
            token: [vocabulary.get(character, unknown) for character in word]
            for piece, token in vocabulary.items()
            if _CHINESE_WORD.fullmatch(word := piece.replace("▁", "")) and word in vocabulary
        }

    def ids(self, text: str) -> list[int]:
        subwords = self._bpe.encode(text.encode(errors="ignore").decode())  # the library refuses a lone surrogate
        return [token for subword in subwords for token in self._characters.get(subword, [subword])]

    def encode(self, parts: Sequence[Part], language: str) -> Tokens:
        text = " ".join("".join(part if isinstance(part, str) else _braced(part.symbols) for part in parts).split())
        return Tokens(tuple(self.ids(text)), text)


def load(files: TokenizerFiles) -> VoxCpmTokenizer:
    return VoxCpmTokenizer(files.read_json("tokenizer.json"))
