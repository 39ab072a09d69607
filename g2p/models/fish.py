"""Fish Speech's conversation: a system turn that may hold reference speech, then a turn for each segment."""

import itertools
import re
from collections.abc import Mapping, Sequence
from typing import Any

from mlx_engines.errors import CheckpointError, InputError
from mlx_engines.g2p.bpe import Bpe
from mlx_engines.g2p.types import Part, Phonemes, TokenizerFiles, Tokens

# The model has no token for a speaker's tag, nor for a direction such as [whisper]: it reads both as text.
_SPEAKER = re.compile(r"<\|speaker:(\d{1,9})\|>")
_BEFORE_SPEAKER = re.compile(r"(?=<\|speaker:\d{1,9}\|>)")
_CONTROL = ("<|im_start|>", "<|im_end|>", "<|voice|>")
_TASK = "convert the provided text to speech"


def speakers_in(text: str) -> list[int]:
    """Text without a tag is the first speaker's."""
    return [int(number) for number in _SPEAKER.findall(text)] or [0]


def tag_transcripts(transcripts: Sequence[str]) -> str:
    """The references' text. A clip whose transcript names no speaker is the speaker with the clip's own number."""
    return "\n".join(text if _SPEAKER.search(text) else f"<|speaker:{i}|>{text}" for i, text in enumerate(transcripts))


class FishTokenizer:
    def __init__(self, description: Mapping[str, Any]) -> None:
        self._bpe = Bpe(description)
        self.end_of_turn = self._template("<|im_end|>\n")
        self._system = self._template("<|im_start|>system\n")
        self._user = self._template("<|im_start|>user\n")
        self._assistant = self._template("<|im_start|>assistant\n<|voice|>")

    def encode(self, parts: Sequence[Part], language: str) -> Tokens:
        """The user's turn, and the opening of the answer."""
        if any(isinstance(part, Phonemes) for part in parts):
            raise InputError("fish reads text, not phonemes; give the word a respelling instead")
        turns = (turn.strip() for turn in _BEFORE_SPEAKER.split("".join(map(str, parts))))
        text = "\n".join(turn for turn in turns if _SPEAKER.sub("", turn))
        if not text:
            return Tokens((), "")
        return Tokens((*self._user, *self._bpe.encode(text), *self.end_of_turn, *self._assistant), text)

    def system(self, transcripts: Sequence[str] = ()) -> list[int]:
        """The system turn, up to where the references' frames go. `end_of_turn` closes it."""
        if not transcripts:
            return self._system + self._bpe.encode(_TASK)
        # Upstream tokenises each of these by itself.
        pieces = (f"{_TASK} reference to the following:\n\nText:\n", tag_transcripts(transcripts), "\n\nSpeech:\n")
        return self._system + [token for piece in pieces for token in self._bpe.encode(piece)]

    def describe(self) -> dict[str, Any]:
        """What the network needs to know. Semantic tokens must follow all others, in the order of their codes."""
        added = self._bpe.added
        ids = list(itertools.takewhile(bool, (added.get(f"<|semantic:{code}|>") for code in itertools.count())))
        first = self._bpe.size - len(ids)
        if not ids or ids != list(range(first, self._bpe.size)) or any(name not in added for name in _CONTROL):
            raise CheckpointError("tokenizer.json lacks Fish Speech's tokens; use the one that came with the model")
        return {
            "first_code": first,
            "codes": len(ids),
            "stop": added["<|im_end|>"],
            "system": self.system(),
            "end_of_turn": self.end_of_turn,
        }

    def _template(self, text: str) -> list[int]:
        return self._bpe.encode(text, _CONTROL)


def load(files: TokenizerFiles) -> FishTokenizer:
    return FishTokenizer(files.read_json("tokenizer.json"))
