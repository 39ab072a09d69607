"""Subword tokenizers, through the `tokenizers` library. Text never turns into a control token unless it is let."""

import json
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from tokenizers import Tokenizer

from mlx_engines.errors import CheckpointError

# GPT-2's alphabet: a byte that prints stands for itself, and the others take the characters from U+0100 on.
_UNPRINTABLE = [*range(0x21), *range(0x7F, 0xA1), 0xAD]
_TO_BYTES = {0x100 + index: byte for index, byte in enumerate(_UNPRINTABLE)}
_FROM_BYTES = {byte: character for character, byte in _TO_BYTES.items()}


class Bpe:
    def __init__(self, description: Mapping[str, Any]) -> None:
        """`description` is the content of a `tokenizer.json`."""
        try:
            self.added: dict[str, int] = {token["content"]: token["id"] for token in description["added_tokens"]}
            plain: dict[str, Any] = {**description, "added_tokens": [], "padding": None, "truncation": None}
            tokenizer: Any = Tokenizer.from_str(json.dumps(plain))
            # From the library's 1.0 on, a `Tokenizer` only holds the settings.
            self._plain = tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer
        except Exception as error:  # the library raises a bare Exception
            raise CheckpointError(f"the tokenizer is damaged ({error!s:.80}); download it again") from error
        self.size = 1 + max([*self.added.values(), *self._plain.get_vocab().values()], default=0)

    def id_of(self, token: str) -> int | None:
        found: int | None = self.added.get(token, self._plain.token_to_id(token))
        return found

    def encode(self, text: str, tags: Collection[str] = ()) -> list[int]:
        """Of the added tokens, only those in `tags` are recognised; any other is spelt out like ordinary text."""
        known = sorted((tag for tag in tags if tag in self.added), key=len, reverse=True)
        pieces = re.split(f"({'|'.join(map(re.escape, known))})", text) if known else [text]
        ids: list[int] = []
        for index, piece in enumerate(pieces):
            ids += [self.added[piece]] if index % 2 else self._plain.encode(piece, add_special_tokens=False).ids
        return ids

    def decode(self, ids: Sequence[int]) -> str:
        text: str = self._plain.decode(list(ids))
        return text


def byte_level_text(tokens: Iterable[str]) -> str:
    """What byte-level tokens spell. The library's decoder cannot be called by itself from its 1.0 on."""
    return "".join(tokens).translate(_TO_BYTES).encode("latin-1", "replace").decode("utf-8", "replace")


def byte_level_token(subword: bytes) -> str:
    return subword.decode("latin-1").translate(_FROM_BYTES)


def byte_level(
    vocabulary: Mapping[str, int], merges: str, added: Mapping[str, int], *, split: str | None = None, nfc: bool = False
) -> dict[str, Any]:
    """A description from `vocab.json` and the text of `merges.txt`. `split` replaces GPT-2's pattern for words."""
    as_bytes = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": False, "use_regex": split is None}
    words = {"type": "Split", "pattern": {"Regex": split}, "behavior": "Isolated", "invert": False}
    pairs = [line.split(" ") for line in merges.split("\n") if line and not line.startswith("#version")]
    return {
        "version": "1.0",
        "added_tokens": [{"content": content, "id": token} for content, token in added.items()],
        "normalizer": {"type": "NFC"} if nfc else None,
        "pre_tokenizer": {"type": "Sequence", "pretokenizers": [words, as_bytes]} if split else as_bytes,
        "decoder": as_bytes,
        "model": {"type": "BPE", "vocab": dict(vocabulary), "merges": pairs},
    }
