"""The talker's prompt. Each position is the sum of two tracks, one of text and one of codes.

Every prompt opens with any instruction, the assistant's turn, and tags for the language and the speaker. A preset or a
designed voice then reads the whole text before its first frame. A cloned voice takes one text token with each frame:
first the transcript's and then the text's, over first the sample's frames and then its own.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import mlx.core as mx

from mlx_engines.models.qwen3_tts.config import Config
from mlx_engines.models.qwen3_tts.model import Talker


@dataclass(frozen=True)
class VoicePrompt:
    """All of a prompt but the text."""

    language: int | None  # its tag; None leaves it to the model
    preset: int | None = None  # its tag
    instruction: Sequence[int] = ()  # the user's turn, less the control tokens around it
    embedding: mx.array | None = None  # of a cloned speaker, or of a fine-tuned preset
    is_cloned: bool = False
    transcript: Sequence[int] = ()
    frames: mx.array | None = None  # those that the transcript is of


class Prompt:
    def __init__(self, talker: Talker, config: Config, voice: VoicePrompt) -> None:
        self.talker = talker
        self.voice = voice
        self.ids = config.text_ids
        self.tags = config.tags
        # How many positions after the opening are the voice's alone. One is always left for the text to start from.
        self.shared = 0 if voice.frames is None else min(len(voice.transcript), voice.frames.shape[1])

    def prefix(self) -> mx.array:
        """The positions that no text can change."""
        talker, voice, ids, tags = self.talker, self.voice, self.ids, self.tags
        turns = [ids.im_start, *voice.instruction, ids.im_end, ids.newline] if voice.instruction else []
        turns += [ids.im_start, ids.assistant, ids.newline]
        thought = [tags.nothink, tags.think_bos]
        if voice.language is not None:
            thought = [tags.think, tags.think_bos, voice.language]
        codes = [talker.embed_tags([*thought, tags.think_eos, *([] if voice.preset is None else [voice.preset])])]
        codes += [] if voice.embedding is None else [voice.embedding]
        text = [ids.pad] * sum(part.shape[1] for part in codes) + [ids.bos, *voice.transcript[: self.shared]]
        codes += [talker.embed_tags([tags.pad]), self._sample()[:, : self.shared]]
        x = talker.embed_text([*turns, *text])
        return mx.concatenate([x[:, : len(turns)], x[:, len(turns) :] + mx.concatenate(codes, axis=1)], axis=1)

    def rest(self, text: Sequence[int]) -> tuple[mx.array, mx.array]:
        """The prompt's other positions, and the text track for the frames to come, which ends in padding."""
        text = [*self.voice.transcript[self.shared :], *text, self.ids.eos]
        if self.voice.is_cloned:
            codes = self._sample()[:, self.shared :]
        else:
            codes = self.talker.embed_tags([self.tags.pad] * len(text) + [self.tags.bos])
        length = codes.shape[1]
        track = self.talker.embed_text([*text, *[self.ids.pad] * max(1, length + 1 - len(text))])
        return track[:, :length] + codes, track[:, length:]

    def _sample(self) -> mx.array:
        start = self.talker.embed_tags([self.tags.bos])
        frames = self.voice.frames
        return start if frames is None else mx.concatenate([start, self.talker.embed_frames(frames)], axis=1)
