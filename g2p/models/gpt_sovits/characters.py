"""BERT's ids for Chinese text, in which each character and each mark is one token."""

import json
from collections.abc import Iterable

from mlx_engines.errors import BundleError, CheckpointError
from mlx_engines.g2p.bpe import Bpe
from mlx_engines.g2p.models.gpt_sovits.resources import BERT_TOKENIZER_NAME

MOST_CHARACTERS = 510


class BertCharacters:
    def __init__(self, content: bytes) -> None:
        """`content` is that of a `tokenizer.json`."""
        try:
            self._vocabulary = Bpe(json.loads(content))
            self._opening, self._closing, self._unknown = (
                self._vocabulary.added[token] for token in ("[CLS]", "[SEP]", "[UNK]")
            )
        except (ValueError, KeyError, CheckpointError) as error:
            raise BundleError(f"{BERT_TOKENIZER_NAME} is not BERT's tokenizer; convert the model again") from error
        self.size = self._vocabulary.size

    def __call__(self, characters: Iterable[str]) -> tuple[int, ...]:
        ids = (self._vocabulary.id_of(character) for character in characters)
        return self._opening, *(self._unknown if token is None else token for token in ids), self._closing
