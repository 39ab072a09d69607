"""CosyVoice 1 reads Whisper's multilingual subwords.

Only a language tag is one token. `[breath]`, `<laughter>`, `<strong>` and `<endofprompt>` are spelt like other text.
"""

import json
from collections.abc import Mapping
from typing import Any

from mlx_engines.errors import CheckpointError
from mlx_engines.g2p.bpe import Bpe

END_OF_INSTRUCTION = "<endofprompt>"  # encode it in one string with the instruction, whose last mark it joins
_LANGUAGES = 100
_FIRST_TAG_IN_ENGLISH_ONLY = 50_258
_NEWEST_TAG = "<|yue|>"  # Whisper's files before large-v3 lack it, and are otherwise the same up to its id


def describe(tokenizer_json: str) -> dict[str, Any]:
    """What a bundle keeps of the `tokenizer.json` of any multilingual Whisper: its subwords and language tags."""
    try:
        theirs = json.loads(tokenizer_json.removeprefix("\ufeff"))
        added = Bpe(theirs).added
    except (ValueError, RecursionError) as error:
        raise CheckpointError(f"the tokenizer is damaged ({error!s:.80}); download it again") from error
    first, end = added.get("<|en|>", 0), added.get("<|translate|>", 0)
    tags = {tag: token for tag, token in added.items() if first <= token < end}
    tags.setdefault(_NEWEST_TAG, end)
    if len(tags) != _LANGUAGES:
        raise CheckpointError("the tokenizer is not Whisper's; use the tokenizer.json of openai/whisper-tiny")
    # The English-only Whispers have the same tags, after GPT-2's subwords.
    if first == _FIRST_TAG_IN_ENGLISH_ONLY:
        raise CheckpointError("the tokenizer is an English-only Whisper's; use that of openai/whisper-tiny")
    tokens = [{"content": tag, "id": token} for tag, token in tags.items()]
    return {**theirs, "added_tokens": tokens, "post_processor": None}


class WhisperSubwords:
    def __init__(self, description: Mapping[str, Any]) -> None:
        self._bpe = Bpe(description)
        self.size = self._bpe.size

    def ids(self, text: str) -> list[int]:
        """Whisper's other control tokens, such as `<|endoftext|>`, are spelt out."""
        encodable = text.encode(errors="ignore").decode()  # the library refuses a lone surrogate
        return self._bpe.encode(encodable, self._bpe.added)

    def language_tag(self, language: str) -> str:
        """For a code such as "en". Empty if Whisper has no such language."""
        tag = f"<|{language}|>"
        return tag if tag in self._bpe.added else ""
