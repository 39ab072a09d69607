"""Text and phonemes to GPT-SoVITS's phone ids, with what its BERT needs for the Mandarin among them."""

import re
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

from mlx_engines.errors import InputError
from mlx_engines.g2p.languages.heteronyms.notations import arpabet
from mlx_engines.g2p.languages.heteronyms.reading import with_phonemes
from mlx_engines.g2p.models.gpt_sovits.cantonese import CantoneseReader
from mlx_engines.g2p.models.gpt_sovits.characters import MOST_CHARACTERS, BertCharacters
from mlx_engines.g2p.models.gpt_sovits.english import EnglishReader
from mlx_engines.g2p.models.gpt_sovits.japanese import JapaneseReader
from mlx_engines.g2p.models.gpt_sovits.korean import KoreanReader
from mlx_engines.g2p.models.gpt_sovits.mandarin import MandarinReader, Polyphones
from mlx_engines.g2p.models.gpt_sovits.reading import Reader, Reading, missed, single_marks
from mlx_engines.g2p.models.gpt_sovits.resources import BERT_TOKENIZER_NAME, TAGGER_NAME
from mlx_engines.g2p.models.gpt_sovits.scripts import LANGUAGES, guess_language, stretches
from mlx_engines.g2p.models.gpt_sovits.symbols import IDS, MARKS, UNKNOWN, V1_IDS
from mlx_engines.g2p.text.frontend import FrontEnd
from mlx_engines.g2p.types import Part, Phonemes, Tokens

_STOPS = "，。？！,.?!~:：—…"
_SILENT = frozenset([*MARKS, UNKNOWN, "_", "SP", "SP2", "SP3", "[", "]", "空", "停"])
_FEWEST_PHONES = 6
# The English reader has no pause for these, where the others have one.
_ENGLISH_PAUSE = re.compile(r"""(?<=[A-Za-zÀ-ž])(["')”」）]*) ?[;:；：，、—–]+ ?""")
_ENGLISH_ELLIPSIS = re.compile(r"""(?<=[A-Za-zÀ-ž])(["')”」）]*) ?…+ ?""")
# What is left of a compound beside given phonemes. It would be a pause.
_LOOSE_HYPHEN = re.compile(r"^-(?!\W)|(?<!\W)-$")


@dataclass(frozen=True)
class Span:
    """A stretch of a segment's phones. Only Mandarin text has BERT features; those of any other span are zero."""

    phones: int
    bert_ids: tuple[int, ...] = ()  # [CLS], one id for each character, [SEP]; 512 at most
    phones_per_character: tuple[int, ...] = ()  # adds up to `phones`


@dataclass(frozen=True)
class PhoneTokens(Tokens):
    spans: tuple[Span, ...] = ()  # in order; together they cover `ids`


class GptSovitsTokenizer:
    """`read` and `has` take the names of `RESOURCES`. A language is loaded when its first text comes."""

    LANGUAGES = LANGUAGES

    def __init__(
        self,
        read: Callable[[str], bytes],
        has: Callable[[str], bool],
        polyphones: Polyphones | None = None,
        *,
        is_v1: bool = False,
    ) -> None:
        self._read = read
        self._ids = V1_IDS if is_v1 else IDS
        self._makers: dict[str, Callable[[], Reader]] = {
            "zh": lambda: MandarinReader(polyphones, is_v1=is_v1),
            "en": lambda: EnglishReader(read(TAGGER_NAME) if has(TAGGER_NAME) else None),
            "ja": JapaneseReader,
        }
        if not is_v1:
            self._makers |= {"ko": KoreanReader, "yue": CantoneseReader}
        self._readers: dict[str, Reader] = {}
        self._loading = threading.Lock()

    def adapt(self, parts: Sequence[Part], language: str) -> tuple[Part, ...]:
        """Adds the stops that the model expects: one at the end, and one before a very short first clause.

        An English heteronym gets the phonemes that its context calls for.
        """
        joined = [_with_pauses(part) if isinstance(part, str) else part for part in _joined(parts)]
        first = joined[0] if joined else None
        if isinstance(first, str) and first[0] not in _STOPS:
            clause, *rest = re.split(f"[{_STOPS}]", first)
            if len(clause.strip()) < 4 and (rest or len(joined) == 1):
                joined.insert(0, _full_stop(language))
        closed = _closed(joined, language)
        if not language.startswith("en"):
            return closed
        marked = with_phonemes(closed, arpabet)
        return tuple(_LOOSE_HYPHEN.sub(" ", part) if isinstance(part, str) else part for part in marked)

    def encode(self, parts: Sequence[Part], language: str) -> PhoneTokens:
        primary = language.lower().replace("_", "-").partition("-")[0]
        if primary not in self._makers:
            raise InputError(f"this GPT-SoVITS does not speak {language!r}; choose from {', '.join(self._makers)}")
        joined = _joined(parts)
        readings = list(self._readings(joined, primary))
        if sum(len(r.phones) for r in readings) < _FEWEST_PHONES and any(isinstance(part, str) for part in joined):
            readings = list(self._readings(_joined([".", *joined]), primary))
        phones = [phone if phone in self._ids else UNKNOWN for reading in readings for phone in reading.phones]
        unspoken = tuple(character for reading in readings for character in reading.unspoken)
        if _SILENT.issuperset(phones):
            return PhoneTokens((), "", unspoken)
        spans = tuple(span for reading in readings for span in self._spans(reading))
        return PhoneTokens(tuple(IDS[phone] for phone in phones), " ".join(phones), unspoken, spans)

    def encode_transcript(self, text: str, language: str | None = None) -> PhoneTokens:
        """A reference clip's words, as the user wrote them: normalised, in one piece, and ended with a stop."""
        language = language or guess_language(text)
        front_end = FrontEnd(language, max_chars=max(1000, len(text)))
        segments = [*front_end.feed(text), *front_end.finish()]
        spoken = " ".join(part for segment in segments for part in segment.parts if isinstance(part, str))
        tokens = self.encode(_closed([_with_pauses(spoken)], language), language)
        unspoken = (*(character for segment in segments for character in segment.unspoken), *tokens.unspoken)
        return PhoneTokens(tokens.ids, tokens.phonemes, unspoken, tokens.spans)

    def _readings(self, parts: Sequence[Part], language: str) -> Iterator[Reading]:
        for part in parts:
            if isinstance(part, Phonemes):
                symbols = part.symbols.split()
                yield Reading([s for s in symbols if s in self._ids], [s for s in symbols if s not in self._ids])
                continue
            is_alone = len(parts) == 1
            for spoken, text in stretches(
                single_marks(re.sub(" +", " ", part.strip() if is_alone else part)), language
            ):
                reading = self._reader(spoken)(text) if spoken in self._makers else Reading(unspoken=missed(text))
                # The model learnt these marks with its text. Around given phonemes they would be stray pauses.
                if is_alone and spoken == "en" and len(reading.phones) < 4:
                    reading.phones.insert(0, ",")
                if is_alone and spoken == "ko" and reading.phones and reading.phones[-1] not in _SILENT:
                    reading.phones.append(".")
                yield reading

    def _reader(self, language: str) -> Reader:
        with self._loading:
            if language not in self._readers:
                self._readers[language] = self._makers[language]()
            return self._readers[language]

    def _spans(self, reading: Reading) -> Iterator[Span]:
        if reading.phones and not reading.characters:
            yield Span(len(reading.phones))
        for start in range(0, len(reading.characters), MOST_CHARACTERS):
            characters, counts = zip(*reading.characters[start : start + MOST_CHARACTERS], strict=True)
            yield Span(sum(counts), self._bert_ids(characters), counts)

    @cached_property
    def _bert_ids(self) -> BertCharacters:
        return BertCharacters(self._read(BERT_TOKENIZER_NAME))


def _joined(parts: Sequence[Part]) -> list[Part]:
    """Neighbouring texts as one, and no empty text."""
    joined: list[Part] = []
    for is_text, run in groupby(filter(None, parts), lambda part: isinstance(part, str)):
        neighbours = list(run)
        joined += ["".join(map(str, neighbours))] if is_text else neighbours
    return joined


def _with_pauses(text: str) -> str:
    return _ENGLISH_ELLIPSIS.sub(r"\1. ", _ENGLISH_PAUSE.sub(r"\1, ", text))


def _full_stop(language: str) -> str:
    return "." if language.startswith("en") else "。"


def _closed(parts: Sequence[Part], language: str) -> tuple[Part, ...]:
    closed = _joined(parts)
    if closed and isinstance(closed[-1], str):
        closed[-1] = closed[-1].rstrip()
    if closed and not str(closed[-1]).endswith(tuple(_STOPS)):
        closed.append(_full_stop(language))
    return tuple(_joined(closed))
