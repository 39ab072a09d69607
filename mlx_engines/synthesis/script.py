"""Text, in any fragments, to the lines that a model speaks."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import regex

from mlx_engines.contract.job import Request
from mlx_engines.contract.spec import EngineSpec
from mlx_engines.errors import InputError
from mlx_engines.g2p.text.frontend import FrontEnd
from mlx_engines.g2p.text.joining import Joiner
from mlx_engines.g2p.types import Block, Break, FittingTokenizer, Part, Segment, Span, Tokenizer, Tokens, Word
from mlx_engines.loading.cache import open_voice
from mlx_engines.loading.resolve import PathLike
from mlx_engines.notices import warn
from mlx_engines.runtime import stages
from mlx_engines.synthesis.request import resolve
from mlx_engines.synthesis.text_input import Text, checked_text

_DENSE_SCRIPTS = ("zh", "yue", "ja", "ko")  # a character takes about three times as long to say
# As multiples of the pause between sentences.
PAUSES = {Break.NONE: 0.0, Break.CLAUSE: 0.25, Break.SENTENCE: 1.0, Break.PARAGRAPH: 3.0, Break.HEADING: 5.0}


@dataclass(frozen=True)
class Line:
    index: int
    source: str
    tokens: Tokens
    break_before: Break
    span: Span  # where `source` lies in the text
    words: tuple[Word, ...]


@dataclass(frozen=True)
class SpokenWord:
    source: str
    span: Span
    parts: tuple[Part, ...]
    spoken: str  # its parts as text, with the source in place of given phonemes


class Script:
    """Reports what cannot be spoken, and refuses a text that has nothing else."""

    def __init__(self, spec: EngineSpec, tokenizer: Tokenizer, request: Request) -> None:
        dense = request.language.partition("-")[0] in _DENSE_SCRIPTS and not request.prephonemized
        max_chars = spec.max_chars // 3 if dense else spec.max_chars
        self._joiner = Joiner(max_chars) if request.join_sentences else None
        self._front_end = FrontEnd(
            request.locale,
            max_chars=max_chars,
            normalize=request.normalize,
            lexicon=request.lexicon,
            prephonemized=request.prephonemized,
            code_blocks=request.code_blocks,
            tags=spec.tags,
            sentence_tags=getattr(tokenizer, "sentence_tags", None),
        )
        self._tokenizer = tokenizer
        # A tokenizer may finish normalisation, with what depends on its vocabulary.
        self._adapt = getattr(tokenizer, "adapt", None) if request.normalize else None
        self._language, self.locale = request.language, request.locale
        self._tags = spec.tags
        self.silent_ids: frozenset[int] = getattr(tokenizer, "silent_ids", frozenset())
        self._request = request
        # A target duration is the whole text's, so no line can be spoken before the text has ended.
        self._held: list[Line] | None = [] if "duration" in request.options else None
        self._count = 0
        self._break = Break.NONE
        self._unspoken: dict[str, bool] = {}  # whether each has been reported

    def read(self, text: Text) -> Iterator[Line]:
        for fragment in [text] if isinstance(text, str) else checked_text(text):
            yield from self.feed(fragment)
        yield from self.finish()

    def feed(self, fragment: str | Block) -> Iterator[Line]:
        if not isinstance(fragment, str | Block):
            raise InputError(f"a fragment of text must be a string, not {type(fragment).__name__}")
        segments = self._front_end.feed(fragment)
        return self._unless_held(self._lines(self._joiner.feed(segments) if self._joiner else segments))

    def finish(self) -> Iterator[Line]:
        segments = self._front_end.finish()
        lines = self._lines(chain(self._joiner.feed(segments), self._joiner.finish()) if self._joiner else segments)
        yield from self._unless_held(lines)
        if self._count == 0:
            cause = f"this model cannot say {_listed(list(self._unspoken))}" if self._unspoken else "it has no words"
            raise InputError(f"there is nothing to speak in the text: {cause}")
        self._report()
        if self._held:
            yield from self._fitted(self._held)

    def encode(self, parts: Sequence[Part]) -> Tokens:
        parts = self._adapt(parts, self._language) if self._adapt else parts
        return self._tokenizer.encode(parts, self._language) if parts else Tokens((), "")

    def spoken_words(self, line: Line) -> list[SpokenWord]:
        """Without the engine's tags, and without what is only punctuation."""
        words = []
        for word in line.words:
            source, texts = word.source, [part for part in word.parts if isinstance(part, str)]
            spoken = "".join(texts) if len(texts) == len(word.parts) else source
            if self._tags:
                source, spoken = (regex.sub(self._tags, "", text) for text in (source, spoken))
            if any(char.isalnum() for char in spoken):
                words.append(SpokenWord(source.strip(), word.span, word.parts, spoken.strip()))
        return words

    def _lines(self, segments: Iterable[Segment]) -> Iterator[Line]:
        for segment in segments:
            tokens = self.encode(segment.parts)
            stages.ended("text")
            for piece in (*segment.unspoken, *tokens.unspoken):
                self._unspoken.setdefault(piece, False)
            self._break = max(self._break, segment.break_before)
            if tokens.ids:
                self._report()
                break_before = self._break if self._count else Break.NONE
                line = Line(self._count, segment.source, tokens, break_before, segment.span, segment.words)
                self._count, self._break = self._count + 1, Break.NONE
                yield line

    def _unless_held(self, lines: Iterator[Line]) -> Iterator[Line]:
        if self._held is None:
            return lines
        self._held += lines
        return iter(())

    def _fitted(self, lines: Sequence[Line]) -> list[Line]:
        assert isinstance(self._tokenizer, FittingTokenizer)
        pauses = self._request.pause * sum(PAUSES[line.break_before] for line in lines)
        timed = self._tokenizer.fit([line.tokens for line in lines], self._request.options["duration"] - pauses)
        return [replace(line, tokens=tokens) for line, tokens in zip(lines, timed, strict=True)]

    def _report(self) -> None:
        if new := [piece for piece, reported in self._unspoken.items() if not reported]:
            self._unspoken.update(dict.fromkeys(new, True))
            warn(f"left out what this model cannot say: {_listed(new)}")


def _listed(pieces: list[str]) -> str:
    shown = [f"{piece!r} (U+{ord(piece):04X})" if len(piece) == 1 else f"{piece!r:.40}" for piece in pieces[:12]]
    return ", ".join(shown) + (f" and {len(pieces) - 12} more" if len(pieces) > 12 else "")


def phonemize(
    text: Text,
    engine: PathLike | None = None,
    *,
    model: PathLike | None = None,
    quantize: str | None = None,
    language: str | None = None,
    accept_license: bool = False,
    **options: Any,
) -> list[Tokens]:
    """Each segment's phonemes and the ids that the model receives. No weights are loaded."""
    spec, bundle = open_voice(engine, model, quantize, language, accept_license)
    request, _, _ = resolve(spec, bundle, {"language": language, **options})
    return [line.tokens for line in Script(spec, spec.tokenizer.load()(bundle), request).read(text)]
