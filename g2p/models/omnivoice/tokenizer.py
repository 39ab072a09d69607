"""OmniVoice reads Qwen's byte-level subwords: a style, then the clip's transcript and the text as one string."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from mlx_engines.errors import CheckpointError, InputError
from mlx_engines.g2p.bpe import Bpe
from mlx_engines.g2p.models.omnivoice import attributes, tags
from mlx_engines.g2p.models.omnivoice.duration import Pace, shares
from mlx_engines.g2p.types import Part, Phonemes, SentenceTags, TokenizerFiles, Tokens

_DENOISE = "<|denoise|>"
_CONTROL = (_DENOISE, *(f"<|{name}_{edge}|>" for name in ("lang", "instruct", "text") for edge in ("start", "end")))
_HAN = "[\u4e00-\u9fff]"
_CLOSING = ".,;:!?…)]}\"'“”‘’。，；：！？、）】"
_MOST_FITTED = 5  # how many times faster or slower than usual a target duration may ask for


def closed(transcript: str) -> str:
    """Without a mark at its end, the model runs the transcript into the text."""
    if transcript[-1] in _CLOSING:
        return transcript
    return transcript + ("。" if re.search(_HAN, transcript) else ".")


class OmniVoiceTokenizer:
    sentence_tags = SentenceTags(trailing=(), leading=tags.SOUNDS)

    def __init__(self, description: Mapping[str, Any], frame_rate: float) -> None:
        self._bpe = Bpe(description)
        self._frame_rate = frame_rate
        self.size = self._bpe.size
        if missing := [name for name in _CONTROL if name not in self._bpe.added]:
            raise CheckpointError(f"tokenizer.json lacks {missing[0]}; use the one that came with the model")

    def encode(self, parts: Sequence[Part], language: str) -> Tokens:
        """The text alone. `prompt` encodes it again, with what goes before it."""
        text = "".join(_written(part) if isinstance(part, Phonemes) else part for part in parts).strip()
        return Tokens(tuple(self._ids(text)), text)

    def decode(self, ids: Sequence[int]) -> str:
        return self._bpe.decode(ids)

    def prompt(self, text: str, *, transcript: str, language: str | None, instruct: str, denoise: bool) -> list[int]:
        """All the ids that precede the codes. `transcript` and `instruct` may be empty."""
        style = {
            "lang": language or "None",
            "instruct": attributes.describe(instruct, chinese=bool(re.search(_HAN, text))) or "None",
        }
        ids = [self._bpe.added[_DENOISE]] if denoise else []
        for name, content in (style | {"text": _tidied(f"{transcript} {text}")}).items():
            ids += [self._bpe.added[f"<|{name}_start|>"], *self._ids(content), self._bpe.added[f"<|{name}_end|>"]]
        return ids

    def fit(self, segments: Sequence[Tokens], seconds: float) -> list[Tokens]:
        """Shares `seconds` of speech among all of a text's segments."""
        usual = [Pace().frames(tokens.phonemes) for tokens in segments]
        frames = int(seconds * self._frame_rate + 1e-6)  # 1.16 * 25 is a little under 29
        if not 1 / _MOST_FITTED <= frames / sum(usual) <= _MOST_FITTED:
            raise InputError(
                f"the duration leaves {max(seconds, 0):.2f} s for words that usually take "
                f"{sum(usual) / self._frame_rate:.1f} s; give one within {_MOST_FITTED} times that, plus the pauses"
            )
        return [
            replace(tokens, frames=max(1, share)) for tokens, share in zip(segments, shares(frames, usual), strict=True)
        ]

    def _ids(self, text: str) -> list[int]:
        """A sound's tag is encoded by itself, so that its ids are the same in any language."""
        text = text.encode(errors="ignore").decode()  # the library refuses a lone surrogate
        return [token for piece in re.split(f"({tags.SOUND})", text) for token in self._bpe.encode(piece)]


def _written(pronunciation: Phonemes) -> str:
    """As it would be written in the text."""
    symbols = " ".join(pronunciation.symbols.upper().split())
    # ER1 is both, and is taken for ARPAbet.
    if re.fullmatch(tags.ARPABET, symbols):
        return f"[{symbols}]"
    if re.fullmatch(f"(?:{tags.SYLLABLE} ?)+", symbols):
        return symbols.replace(" ", "")
    raise InputError(
        f"omnivoice cannot read the pronunciation /{pronunciation.symbols:.60}/; write ARPAbet such as /B EY1 S/, "
        "pinyin such as /zhe2/, or a respelling"
    )


def _tidied(text: str) -> str:
    text = re.sub(r"[ \t]+", " ", text.strip().replace("（", "(").replace("）", ")"))
    return re.sub(rf"(?<={_HAN})\s+|\s+(?={_HAN})", "", text)


def load(files: TokenizerFiles) -> OmniVoiceTokenizer:
    return OmniVoiceTokenizer(files.read_json("tokenizer.json"), files.read_json("config.json")["frame_rate"])
