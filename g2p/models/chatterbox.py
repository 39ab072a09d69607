"""Chatterbox's three tokenizers. They read letters, so a lexicon's entries are respellings."""

import functools
import json
import re
import threading
import unicodedata
import warnings
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from mlx_engines.errors import CheckpointError, DependencyError, SpeechWarning
from mlx_engines.g2p.bpe import Bpe, byte_level
from mlx_engines.g2p.languages.pinyin import word_splitter
from mlx_engines.g2p.types import Part, Phonemes, SentenceTags, TokenizerFiles, Tokens

# Turbo's and Nano's: sounds, and styles for the words after them.
TAGS = SentenceTags(
    trailing=("[clear throat]", "[sigh]", "[shush]", "[cough]", "[groan]", "[sniff]", "[gasp]", "[chuckle]", "[laugh]"),
    leading=(
        "[angry]",
        "[fear]",
        "[surprised]",
        "[whispering]",
        "[advertisement]",
        "[dramatic]",
        "[narration]",
        "[crying]",
        "[happy]",
        "[sarcastic]",
    ),
)
_START, _STOP = 255, 0
_SIMPLER = {"...": ", ", "…": ", ", ":": ",", " - ": ", ", ";": ", ", "—": "-", "–": "-", " ,": ","}
_KEPT_BY_TURBO = ("...", " - ", ";")
_QUOTES = str.maketrans("“”‘’", "\"\"''")
_ENDINGS, _CJK_ENDINGS = ".!?-,", "、，。？！"
_CONTROL = re.compile(r"\[.+\]|<\|.+\|>")
_KANJI = re.compile("[\u4e00-\u9fff]")
_READING = threading.Lock()  # pykakasi's converters keep state


def describe(variant: str, files: Mapping[str, str]) -> dict[str, Any]:
    """What a bundle keeps of upstream's tokenizer files."""
    try:
        if variant == "turbo":
            added = json.loads(files["text_added"])
            bpe = byte_level(json.loads(files["text_vocabulary"]), files["text_merges"], added)
        else:
            bpe = json.loads(files["text_vocabulary"])
        description = {"variant": variant, "bpe": bpe, "cangjie": _cangjie(json.loads(files.get("text_cangjie", "[]")))}
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise CheckpointError(f"the tokenizer's files are damaged ({error!s:.80}); download them again") from error
    vocabulary = Bpe(bpe)
    if variant != "turbo" and None in map(vocabulary.id_of, ("[START]", "[STOP]")):
        raise CheckpointError("the tokenizer is not Chatterbox's: it lacks [START] or [STOP]; download it again")
    return description


def _cangjie(entries: Sequence[str]) -> dict[str, str]:
    """Each character's last code. Those that share a code are numbered from the second on."""
    sharing, codes = defaultdict(list), {}
    for entry in entries:
        char, code = entry.split("\t")[:2]
        sharing[code].append(char)
        codes[char] = f"{code}{sharing[code].index(char) or ''}"
    return {char: code for char, code in codes.items() if len(char) == 1 and unicodedata.category(char) == "Lo"}


class ChatterboxTokenizer:
    def __init__(self, description: Mapping[str, Any]) -> None:
        self._variant, self._cangjie = description["variant"], description["cangjie"]
        self._bpe = Bpe(description["bpe"])
        self._unknown = self._bpe.id_of("[UNK]")
        self.sentence_tags = TAGS if self._variant == "turbo" else None
        self._allowed = [*TAGS.trailing, *TAGS.leading] if self.sentence_tags else []
        self._allowed += [token for token in self._bpe.added if not _CONTROL.fullmatch(token)]

    def encode(self, parts: Sequence[Part], language: str) -> Tokens:
        text = "".join(part.symbols if isinstance(part, Phonemes) else part for part in parts)
        if not all(isinstance(part, Phonemes) for part in parts):
            text = self._tidy(text)
        if not any(char.isalnum() for char in text):
            return Tokens((), "")
        if self._variant == "turbo":
            return Tokens(tuple(self._bpe.encode(text, self._allowed)), text)
        multilingual = self._variant == "multilingual"
        letters = _prepare(text, language) if multilingual else text
        codes = self._cangjie if multilingual and language == "zh" else {}
        ids = self._control(f"[{language}]") if multilingual else []
        plain = ""
        for char in letters:
            if char == " " or char in codes:
                tags = ["[SPACE]"] if char == " " else [f"[cj_{key}]" for key in f"{codes[char]}."]
                ids += self._bpe.encode(plain, self._allowed) + self._control(*tags)
                plain = ""
            else:
                plain += char
        ids += self._bpe.encode(plain, self._allowed)
        # Upstream hands the model its token for the unknown, which comes out as noise.
        unspoken = [char for char in dict.fromkeys(letters) if char not in codes and self._is_unknown(char)]
        if not any(char.isalnum() and char not in unspoken for char in letters):
            return Tokens((), "", tuple(unspoken))
        return Tokens((_START, *(token for token in ids if token != self._unknown), _STOP), text, tuple(unspoken))

    def _control(self, *tags: str) -> list[int]:
        return self._bpe.encode("".join(tags), tags)

    def _is_unknown(self, char: str) -> bool:
        return char != " " and self._unknown in self._bpe.encode(char, self._allowed)

    def _tidy(self, text: str) -> str:
        text = " ".join((text[:1].upper() + text[1:] if text[:1].islower() else text).split())
        for mark, simpler in _SIMPLER.items():
            if self._variant != "turbo" or mark not in _KEPT_BY_TURBO:
                text = text.replace(mark, simpler)
        text = text.translate(_QUOTES).rstrip(" ")
        endings = _ENDINGS + _CJK_ENDINGS if self._variant == "multilingual" else _ENDINGS
        return text if text.endswith(tuple(endings)) else f"{text}."


def _prepare(text: str, language: str) -> str:
    """Decomposing also spells Korean in jamo. Hebrew vowels and Russian stress are not added."""
    text = unicodedata.normalize("NFKD", text.lower())
    if language == "zh":
        return _separate_words(text)
    if language != "ja" or not _KANJI.search(text):
        return text
    with _READING:
        words = _kakasi().convert(text)
    # Upstream sets a reading that begins like a particle apart with a space.
    readings = [
        " " * word["hira"].startswith(("は", "へ")) + word["hira"] if _KANJI.search(word["orig"]) else word["orig"]
        for word in words
    ]
    return unicodedata.normalize("NFKD", "".join(readings))


def _separate_words(text: str) -> str:
    """With jieba, where upstream has pkuseg. Both go on without their segmenter."""
    try:
        words = word_splitter().lcut(text)
    except DependencyError as error:
        warnings.warn(f"Chinese words are not separated, as the model expects: {error}", SpeechWarning, stacklevel=1)
        return text
    return " ".join(word for word in words if not word.isspace())


@functools.cache
def _kakasi() -> Any:
    try:
        import pykakasi
    except ImportError as error:
        raise DependencyError.missing_extra("reading kanji for Chatterbox", "kakasi") from error
    converter: Any = pykakasi.kakasi
    return converter()


def load(files: TokenizerFiles) -> ChatterboxTokenizer:
    return ChatterboxTokenizer(files.read_json("tokenizer.json"))
