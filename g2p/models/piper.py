"""Piper's tokenizer: phonemes as code points, a pad after each, between a start and an end mark."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any

from mlx_engines.errors import InputError
from mlx_engines.g2p.languages import espeak
from mlx_engines.g2p.languages.heteronyms.in_espeak import corrected
from mlx_engines.g2p.languages.heteronyms.reading import Heteronym, find
from mlx_engines.g2p.types import Part, Phonemes, TokenizerFiles, Tokens

_PAD, _START, _END = "_", "^", "$"
_LEADING_MARK = re.compile(r"""["')]*([.,;:?!])+""")


class _WithHeteronyms(str):
    heteronyms: Sequence[Heteronym]

    @classmethod
    def of(cls, text: str, heteronyms: Sequence[Heteronym]) -> "_WithHeteronyms":
        noted = cls(text)
        noted.heteronyms = heteronyms
        return noted


class PiperTokenizer:
    def __init__(self, config: Mapping[str, Any]) -> None:
        self._ids: Mapping[str, Sequence[int]] = config["phoneme_id_map"]
        self._kind: str = config["phoneme_type"]
        self._espeak_voice: str = config["espeak_voice"]
        clusters = sorted(("".join(cluster) for cluster in config["vowel_clusters"]), key=len, reverse=True)
        self._symbol = re.compile("|".join([*map(re.escape, clusters), "."]), re.DOTALL)
        silent = [
            symbol for symbol in self._ids if symbol in (_START, _END) or unicodedata.category(symbol[0])[0] in "PZ"
        ]
        self.silent_ids = frozenset(token for symbol in silent for token in self._ids[symbol])

    def from_ipa(self, ipa: str, language: str) -> str | None:
        return ipa if self._kind == "espeak" else None

    def adapt(self, parts: Sequence[Part], language: str) -> Sequence[Part]:
        """Notes the reading of each English heteronym, which eSpeak often mistakes."""
        if self._kind != "espeak" or self._espeak_voice.partition("-")[0] != "en":
            return parts
        found = zip(parts, find(parts), strict=True)
        return [_WithHeteronyms.of(part, own) if own and isinstance(part, str) else part for part, own in found]

    def encode(self, parts: Sequence[Part], language: str) -> Tokens:
        pieces: list[str] = []
        unspoken: list[str] = []
        for number, part in enumerate(parts, 1):
            whole = part
            if pieces and isinstance(part, str) and (mark := _LEADING_MARK.match(part)):
                # It closes a clause that eSpeak never sees: one that ended in given phonemes.
                pieces.append(mark[1])
                part = part[mark.end() :]
            is_last = number == len(parts)
            phonemes, left_out = (part.symbols, []) if isinstance(part, Phonemes) else self._phonemize(part, is_last)
            if isinstance(whole, _WithHeteronyms):
                start = len(whole) - len(str(part))
                phonemes = corrected(phonemes, whole, whole.heteronyms, self._espeak_voice, start)
            pieces.append(phonemes)
            unspoken += left_out
        symbols = self._symbol.findall(unicodedata.normalize("NFD", "".join(pieces).strip()))
        unspoken += [symbol for symbol in symbols if symbol not in self._ids]
        symbols = [symbol for symbol in symbols if symbol in self._ids]
        if not any(char.isalnum() for char in "".join(symbols)):
            return Tokens((), "", tuple(unspoken))
        padded = [piece for symbol in (_START, *symbols) for piece in (symbol, _PAD)]
        ids = tuple(token for symbol in (*padded, _END) for token in self._ids[symbol])
        return Tokens(ids, "".join(symbols), tuple(unspoken))

    def _phonemize(self, text: str, is_last: bool) -> tuple[str, list[str]]:
        if self._kind == "text":
            # These voices learnt lower-case letters, and upstream drops a capital that it has no id for.
            return "".join(char if self._has(char) else char.lower() for char in text), []
        if self._kind == "japanese":
            from mlx_engines.g2p.models import piper_japanese

            return piper_japanese.phonemize(text, is_last=is_last)
        if self._kind != "espeak":
            raise InputError(f"this voice's G2P ({self._kind}) is not ported; give it prephonemized text")
        phonemes, unspoken = espeak.phonemize(text, self._espeak_voice)
        before, after = (" " if edge.isspace() else "" for edge in (text[:1], text[-1:]))
        return (before + phonemes.strip() + after if phonemes.strip() else before or after), unspoken

    def _has(self, char: str) -> bool:
        return all(symbol in self._ids for symbol in unicodedata.normalize("NFD", char))


def load(files: TokenizerFiles) -> PiperTokenizer:
    return PiperTokenizer(files.read_json("tokenizer.json"))
