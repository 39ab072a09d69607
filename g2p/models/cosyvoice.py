"""CosyVoice reads subwords: Whisper's in version 1, and Qwen's with tags of its own in versions 2 and 3."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

from mlx_engines.errors import InputError
from mlx_engines.g2p.bpe import Bpe
from mlx_engines.g2p.languages.open_jtalk import OpenJTalk
from mlx_engines.g2p.models import cosyvoice_tags as tags
from mlx_engines.g2p.models import qwen3_tts
from mlx_engines.g2p.models.cosyvoice_whisper import END_OF_INSTRUCTION, WhisperSubwords
from mlx_engines.g2p.text.characters import has_speech
from mlx_engines.g2p.types import Part, Phonemes, TokenizerFiles, Tokens

_SYSTEM = "You are a helpful assistant."  # version 3 was trained with it before every prompt
# Instructions are often copied from upstream's examples, which include what we add.
_FRAMING = re.compile(rf"^\s*{re.escape(_SYSTEM)}|<\|?endofprompt\|?>\s*$")
_JAPANESE = re.compile("[\u3005\u3041-\u30ff\u4e00-\u9fff]+")
_FULL_STOPS = {"zh": "。", "yue": "。", "ja": "。"}
_analyser = cache(OpenJTalk)


def describe_qwen(
    version: int, vocabulary: Mapping[str, int], merges: str, added: Mapping[str, int]
) -> tuple[dict[str, Any], int]:
    """The tokenizer's description and its number of ids. `added` is what Qwen's own config adds to `vocabulary`."""
    description, _ = qwen3_tts.describe(vocabulary, merges)
    ids = dict(added)
    size = len(vocabulary.keys() | ids.keys())
    for token in tags.ADDED[version]:
        if token not in ids:
            ids[token], size = (vocabulary[token], size) if token in vocabulary else (size, size + 1)
    description["added_tokens"] = [{"content": content, "id": token} for content, token in ids.items()]
    return description, Bpe(description).size


class CosyVoiceTokenizer:
    sentence_tags = tags.BETWEEN_SENTENCES

    def __init__(self, version: int, description: Mapping[str, Any]) -> None:
        self._version = version
        self._subwords = WhisperSubwords(description) if version == 1 else Bpe(description)

    def adapt(self, parts: Sequence[Part], language: str) -> Sequence[Part]:
        """Ends the segment with a stop, as upstream does. Version 3 was trained on Japanese in katakana."""
        if (self._version, language) == (3, "ja"):
            parts = [_JAPANESE.sub(_in_katakana, part) if isinstance(part, str) else part for part in parts]
        words = tags.INLINE.sub("", "".join(part if isinstance(part, str) else "a" for part in parts)).rstrip()
        is_open = words[-1:].isalnum() or words.endswith(tags.PHONES)
        return [*parts, _FULL_STOPS.get(language, ".")] if is_open else parts

    def encode(self, parts: Sequence[Part], language: str) -> Tokens:
        text = "".join(self._phones(part) if isinstance(part, Phonemes) else part for part in parts)
        unknown = tuple(tag for tag in tags.INLINE.findall(text) if tag not in tags.KNOWN[self._version])
        text = tags.INLINE.sub(lambda tag: "" if tag[0] in unknown else tag[0], text).strip()
        return Tokens(tuple(self.ids(text)) if has_speech(text) else (), text, unknown)

    def ids(self, text: str) -> list[int]:
        text = text.encode(errors="ignore").decode()  # the library refuses a lone surrogate
        if isinstance(self._subwords, WhisperSubwords):
            return self._subwords.ids(text)
        return self._subwords.encode(unicodedata.normalize("NFC", text), tags.KNOWN[self._version])

    def system(self) -> list[int]:
        """What comes before a transcript, or before the text when there is neither that nor an instruction."""
        return self._closed(_SYSTEM) if self._version == 3 else []

    def instruction(self, text: str) -> list[int]:
        text = _FRAMING.sub("", text).strip()
        return self._closed(f"{_SYSTEM} {text}" if self._version == 3 else text)

    def language(self, tag: str) -> list[int]:
        """Version 1 is told the language when it has no transcript to continue."""
        return self.ids(self._subwords.language_tag(tag)) if isinstance(self._subwords, WhisperSubwords) else []

    def _closed(self, text: str) -> list[int]:
        if isinstance(self._subwords, WhisperSubwords):
            return self.ids(text + END_OF_INSTRUCTION)
        return [*self.ids(text), self._subwords.added[tags.END_OF_PROMPT]]

    def _phones(self, part: Phonemes) -> str:
        if self._version != 3:
            raise InputError("this CosyVoice reads text, not phonemes; respell the word, or use the model cosyvoice3")
        phones = [f"[{phone}]" for phone in re.findall(r"[^\s\[\]]+", unicodedata.normalize("NFC", part.symbols))]
        if unknown := [phone for phone in phones if phone not in tags.PHONES]:
            raise InputError(
                f"cosyvoice3 has no phone {unknown[0][1:-1]!r:.20}; write ARPAbet, as in R IY1 D, "
                "or pinyin's initials and finals, as in j ǐ"
            )
        return "".join(phones)


def _in_katakana(run: re.Match[str]) -> str:
    words = (word for _, piece in _analyser().analyse(run[0]) for word in piece)
    # A right quote marks a vowel that is devoiced.
    return " ".join(word["pron"].replace("’", "") if word["mora_size"] else word["string"] for word in words)


def load(files: TokenizerFiles) -> CosyVoiceTokenizer:
    return CosyVoiceTokenizer(files.read_json("config.json")["version"], files.read_json("tokenizer.json"))
