"""Versions 1.5 and 2 read SentencePiece's pieces: English in capitals, and Chinese a character at a time."""

import unicodedata
from collections.abc import Sequence

import regex
from sentencepiece import SentencePieceProcessor

from mlx_engines.errors import CheckpointError, InputError
from mlx_engines.g2p.models.indextts import marks, spelling
from mlx_engines.g2p.text.characters import has_speech
from mlx_engines.g2p.types import Part, Phonemes, Tokens

_CJK = regex.compile(
    "[\u1100-\u11ff\u2e80-\ua4cf\ua840-\ud7af\uf900-\ufaff\ufe30-\ufe4f\uff65-\uffdc\U00020000-\U0002ffff]"
)
_ANNOTATION, _PINYIN = regex.compile(marks.ANNOTATION), regex.compile(marks.PINYIN)
_ACCENTED = regex.compile(rf"(?:{marks.PINYIN})(*SKIP)(*FAIL)|(?![a-zA-Z])\p{{Latin}}")
# The nearest that the vocabulary has, where upstream gives its unknown token.
_NEAREST = str.maketrans(dict.fromkeys("«»‹›『』〈〉{}", "'") | {"–": "-", "¿": "", "¡": ""})


class PieceTokenizer:
    def __init__(self, model: bytes) -> None:
        self._pieces = SentencePieceProcessor()
        try:
            self._pieces.load_from_serialized_proto(model)
        except RuntimeError as error:
            raise CheckpointError("bpe.model is not a SentencePiece model; download it again") from error
        self.size: int = self._pieces.get_piece_size()

    def adapt(self, parts: Sequence[Part], language: str) -> Sequence[Part]:
        return [
            _ACCENTED.sub(_unaccented, part).translate(_NEAREST) if isinstance(part, str) else part for part in parts
        ]

    def encode(self, parts: Sequence[Part], language: str) -> Tokens:
        text = "".join(_syllables(part) if isinstance(part, Phonemes) else part for part in parts)
        unspoken = [sounds for _, sounds in _ANNOTATION.findall(text) if not spelling.is_pinyin(sounds)]
        text = _ANNOTATION.sub(lambda mark: f" {mark[2]} " if spelling.is_pinyin(mark[2]) else mark[1], text)
        text = spelling.punctuation(_PINYIN.sub(lambda syllable: spelling.pinyin(syllable[0]), text))
        text = text.encode(errors="ignore").decode()  # the library refuses a lone surrogate
        text = " ".join(_CJK.sub(r" \g<0> ", text).upper().split())
        ids, known = [], ""
        for piece in self._pieces.encode(text, out_type=str):
            if (token := self._pieces.piece_to_id(piece)) == self._pieces.unk_id():
                unspoken += piece
            else:
                ids.append(token)
                known += piece
        return Tokens(tuple(ids) if has_speech(known) else (), text, tuple(dict.fromkeys(unspoken)))


def _unaccented(letter: regex.Match[str]) -> str:
    return unicodedata.normalize("NFD", letter[0])[0]


def _syllables(part: Phonemes) -> str:
    if not spelling.is_pinyin(part.symbols):
        raise InputError(
            f"this IndexTTS reads no phonemes but pinyin with tones, as in hang2, so not {part.symbols!r:.40}; "
            "respell the word, or use the model indextts-2.5"
        )
    return f" {spelling.pinyin(part.symbols)} "
