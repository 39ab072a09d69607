"""Text and phonemes to Magpie's ids, in any of a checkpoint's languages."""

import gzip
import re
import threading
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from itertools import compress, count, groupby
from typing import Any

from mlx_engines.errors import InputError
from mlx_engines.g2p.languages.heteronyms.reading import with_phonemes
from mlx_engines.g2p.models.magpie import alphabets
from mlx_engines.g2p.models.magpie.ipa import IpaReader
from mlx_engines.g2p.models.magpie.japanese import JapaneseReader
from mlx_engines.g2p.models.magpie.mandarin import MandarinReader
from mlx_engines.g2p.models.magpie.reading import Dropped, Read, Reader, compose
from mlx_engines.g2p.models.magpie.substitutes import substitute
from mlx_engines.g2p.types import Part, Phonemes, TokenizerFiles, Tokens
from mlx_engines.g2p.vocabulary import SubVocabulary, stack

_SEPARATOR = "|"  # between phonemes that would otherwise be read as one longer symbol
_SURROGATE = re.compile("[\ud800-\udfff]")


def _is_speech(symbols: str) -> bool:
    """Whether there is a letter or a number. Stress and length marks alone do not count."""
    return any(character.isalnum() and unicodedata.category(character) != "Lm" for character in symbols)


def _is_silent(symbol: str, *, is_byte: bool) -> bool:
    """A byte past ASCII may be part of any letter."""
    is_mark = all(unicodedata.category(character)[0] in "PZ" for character in symbol)
    return symbol in (alphabets.BYTES_END, *alphabets.RESERVED) or (is_mark and (symbol.isascii() or not is_byte))


class _Bytes:
    """ByT5: the model reads UTF-8, so its "phonemes" are the text itself."""

    def __init__(self, vocabulary: SubVocabulary) -> None:
        self._vocabulary = vocabulary

    def encode(self, parts: Sequence[Part]) -> Tokens:
        text = "".join(part if isinstance(part, str) else part.symbols for part in parts)
        if not _is_speech(text):
            return Tokens((), "", tuple(c for c in text if unicodedata.category(c)[0] not in "PZ" and not c.isspace()))
        return Tokens(self._vocabulary.encode([*text.encode().decode("latin-1"), alphabets.BYTES_END]), text)


class _Symbols:
    """A language with a symbol table of its own."""

    def __init__(self, entry: Mapping[str, Any], vocabulary: SubVocabulary, read: Read) -> None:
        self._entry, self._vocabulary, self._read = entry, vocabulary, read
        self._known = frozenset(entry["symbols"])
        self.reads_american_ipa = entry["kind"] == "ipa" and entry["locale"] == "en-US" and entry["stresses"]
        longest_first = sorted((symbol for symbol in self._known if len(symbol) > 1), key=len, reverse=True)
        self._symbol = re.compile("|".join([*map(re.escape, longest_first), "."]), re.DOTALL)
        self._reader: Reader | None = None
        self._lock = threading.Lock()

    def encode(self, parts: Sequence[Part]) -> Tokens:
        symbols: list[str] = []
        unspoken: list[str] = []
        keeps_every_space = self._entry["kind"] == "ipa"
        for part in parts:
            for symbol in self._pronounce(part) if isinstance(part, str) else self._parse(part.symbols):
                if isinstance(symbol, Dropped) or symbol not in self._known:
                    unspoken += self._as_written(symbol, part)
                elif symbol != " " or keeps_every_space or (symbols and symbols[-1] != " "):
                    symbols.append(symbol)
        while symbols and symbols[-1] == " ":
            symbols.pop()
        phonemes = "".join(symbols)
        if not _is_speech(phonemes):
            return Tokens((), "", tuple(unspoken))
        if list(self._parse(phonemes)) != symbols:
            phonemes = _SEPARATOR.join(symbols)
        padding = [" "] if self._entry["pad"] else []
        return Tokens(self._vocabulary.encode([*padding, *symbols, *padding]), phonemes, tuple(unspoken))

    def adapt(self, text: str, opens_segment: bool) -> str:
        if self._entry["kind"] == "japanese":  # its reader turns "…" into one unknown symbol, though the table has it
            return substitute(re.sub("[…‥]+", "、", text), self._known, opens_segment)
        if self._entry["kind"] == "characters" and "A" not in self._known:
            text = text.lower()
        return substitute(text, self._known, opens_segment)

    def _pronounce(self, text: str) -> Iterator[str | Dropped]:
        with self._lock:
            if self._reader is None:
                self._reader = self._load_reader()
        return self._reader(text)

    def _load_reader(self) -> Reader:
        match self._entry["kind"]:
            case "ipa":
                return IpaReader(self._entry, self._read)
            case "mandarin":
                return MandarinReader(self._entry, self._read)
            case "japanese":
                return JapaneseReader(self._entry)
        return lambda text: iter(compose(text))

    def _parse(self, phonemes: str) -> Iterator[str]:
        for run in unicodedata.normalize("NFC", phonemes).split(_SEPARATOR):
            for symbol in self._symbol.findall(run):
                pieces = unicodedata.normalize("NFD", symbol)
                yield from pieces if symbol not in self._known and self._known.issuperset(pieces) else [symbol]

    def _as_written(self, symbol: str | Dropped, part: Part) -> list[str]:
        """What the user wrote for a symbol that is left out: no letter prefix, and in the user's own case."""
        text = symbol.text if isinstance(symbol, Dropped) else symbol
        if isinstance(part, str):
            if isinstance(symbol, str):
                text = text.removeprefix(self._entry.get("prefix", "")) or text
            if text not in part:
                text = next((cased for cased in (text.lower(), text.upper()) if cased in part), text)
        return [text] if text.strip(" ") else []


class MagpieTokenizer:
    """Takes what `describe` gave. A language's dictionary is read, by `read`, when its first text comes."""

    def __init__(self, description: Mapping[str, Any], read: Read) -> None:
        entries = description["tokenizers"]
        tables = [
            alphabets.BYTES if entry["kind"] == "bytes" else entry["symbols"] + alphabets.RESERVED for entry in entries
        ]
        vocabularies = stack(tables)
        by_name: dict[str, _Bytes | _Symbols] = {
            entry["name"]: _Bytes(vocabulary) if entry["kind"] == "bytes" else _Symbols(entry, vocabulary, read)
            for entry, vocabulary in zip(entries, vocabularies, strict=True)
        }
        self._by_language = {tag: by_name[name] for tag, name in description["languages"].items()}
        self.languages: tuple[str, ...] = tuple(sorted(self._by_language))
        self.size = sum(vocabulary.size for vocabulary in vocabularies)  # without BOS and EOS
        self.eos_id = vocabularies[0].eos_id
        silent = (_is_silent(symbol, is_byte=table is alphabets.BYTES) for table in tables for symbol in table)
        self.silent_ids = frozenset([*compress(count(), silent), self.eos_id])

    def _language(self, tag: str) -> _Bytes | _Symbols:
        if tag not in self._by_language:
            raise InputError(f"this Magpie model does not speak {tag!r}; choose from {', '.join(self.languages)}")
        return self._by_language[tag]

    def from_ipa(self, ipa: str, language: str) -> str | None:
        table = self._language(language)
        return ipa if not isinstance(table, _Bytes) and table.reads_american_ipa else None

    def adapt(self, parts: Sequence[Part], language: str) -> tuple[Part, ...]:
        """Normalisation that depends on the vocabulary: marks and capitals that it lacks become ones that it has."""
        table = self._language(language)
        if isinstance(table, _Bytes):
            return tuple(parts)
        adapted = [table.adapt(part, not n) if isinstance(part, str) else part for n, part in enumerate(parts)]
        return tuple(with_phonemes(adapted, str) if table.reads_american_ipa else adapted)

    def encode(self, parts: Sequence[Part], language: str) -> Tokens:
        joined: list[Part] = []
        broken: list[str] = []  # halves of surrogate pairs, which no library here can take
        for is_text, run in groupby(parts, lambda part: isinstance(part, str)):
            pieces = [part if isinstance(part, str) else part.symbols for part in run]
            for piece in ["".join(pieces)] if is_text else pieces:
                broken += _SURROGATE.findall(piece)
                piece = _SURROGATE.sub("", piece)
                joined.append(piece if is_text else Phonemes(piece))
        tokens = self._language(language).encode(joined)
        return Tokens(tokens.ids, tokens.phonemes, (*tokens.unspoken, *broken))


def load(files: TokenizerFiles) -> MagpieTokenizer:
    description = files.read_json("tokenizer.json")
    stored = description["stored"]
    return MagpieTokenizer(description, lambda name: gzip.decompress(files.file(stored[name]).read_bytes()))
