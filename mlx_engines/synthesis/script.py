"""Text, in any fragments, to the lines that a model speaks."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from mlx_engines.errors import InputError, NothingToSpeak
from mlx_engines.g2p.text.direction.cues import MAX_PAUSE
from mlx_engines.g2p.text.frontend import FrontEnd
from mlx_engines.g2p.text.joining import Joiner
from mlx_engines.g2p.types import (
    Block,
    Break,
    Delivery,
    FittingTokenizer,
    Flush,
    Segment,
    Span,
    Tokens,
    Word,
)
from mlx_engines.loading.cache import open_voice
from mlx_engines.loading.resolve import PathLike
from mlx_engines.notices import warn
from mlx_engines.runtime import stages
from mlx_engines.synthesis.casting import Casting, cast_roles
from mlx_engines.synthesis.role import Model, SpokenWord
from mlx_engines.synthesis.text_input import Text, fragments_of

_FREE_SILENCE = 600  # seconds, so that a short text cannot ask for hours
# As multiples of the pause between sentences.
PAUSES = {Break.NONE: 0.0, Break.CLAUSE: 0.25, Break.SENTENCE: 1.0, Break.PARAGRAPH: 3.0, Break.HEADING: 5.0}


@dataclass(frozen=True)
class Line:
    """Without ids, it is only the pause that a text ends with."""

    index: int
    source: str
    tokens: Tokens
    break_before: Break
    span: Span  # where `source` lies in the text
    words: tuple[Word, ...]
    delivery: Delivery
    pause: float | None  # seconds that the text asks for

    def silence(self, between_sentences: float) -> float:
        """Seconds before it."""
        return between_sentences * PAUSES[self.break_before] if self.pause is None else self.pause


class Script:
    """Reports what cannot be spoken, and refuses a text that has nothing else."""

    def __init__(self, casting: Casting) -> None:
        self.casting = casting
        self._front_end = _front_end(casting)
        self._request = request = casting.lead.request
        self._joiners: dict[int, Joiner] = {}  # by the length of their segments
        self._joining: tuple[Delivery, Joiner] | None = None
        # A target duration is the whole text's, so no line can be spoken before the text has ended.
        self._held: list[Line] | None = [] if "duration" in request.options else None
        self._count = self._end = 0
        self._break = Break.NONE
        self._pause: float | None = None
        self._silence, self._most_silence = 0.0, _FREE_SILENCE  # seconds that the text has asked for, and may
        self._unspoken: dict[str, bool] = {}  # whether each has been reported

    def read(self, text: Text) -> Iterator[Line]:
        for fragment in fragments_of(text):
            yield from self.feed(fragment)
        yield from self.finish()

    def feed(self, fragment: str | Block | Flush) -> Iterator[Line]:
        if not isinstance(fragment, str | Block | Flush):
            raise InputError(f"a fragment of text must be a string, not {type(fragment).__name__}")
        segments = self._front_end.feed(fragment)
        lines = self._rest(segments) if isinstance(fragment, Flush) else self._lines(self._joined(segments))
        return self._unless_held(lines)

    def finish(self) -> Iterator[Line]:
        yield from self._unless_held(self._rest(self._front_end.finish()))
        if self._count == 0 and not self._silence:
            cause = f"this model cannot say {_listed(list(self._unspoken))}" if self._unspoken else "it has no words"
            raise NothingToSpeak(f"there is nothing to speak in the text: {cause}", tuple(self._unspoken))
        self._report()
        if self._held:
            yield from self._fitted(self._held)

    def spoken_words(self, line: Line) -> list[SpokenWord]:
        return self.casting.role(line.delivery).spoken_words(line.words)

    def _joined(self, segments: Iterable[Segment]) -> Iterator[Segment]:
        """Never across direction."""
        if not self._request.join_sentences:
            yield from segments
            return
        for segment in segments:
            if not self._joining or segment.delivery != self._joining[0] or segment.pause is not None:
                yield from self._joining[1].finish() if self._joining else ()
                most = self.casting.style(segment.delivery).max_chars
                self._joining = segment.delivery, self._joiners.setdefault(most, Joiner(most))
            yield from self._joining[1].feed([segment])

    def _rest(self, segments: Iterable[Segment]) -> Iterator[Line]:
        """With all that is held."""
        yield from self._lines(self._joined(segments))
        if self._joining:
            yield from self._lines(self._joining[1].finish())
        if self._pause:
            pause, self._pause = self._pause, 0  # and no usual pause is added to it
            yield Line(self._count, "", Tokens((), ""), Break.NONE, (self._end, self._end), (), Delivery(), pause)

    def _lines(self, segments: Iterable[Segment]) -> Iterator[Line]:
        for segment in segments:
            tokens = self.casting.role(segment.delivery).encode(segment.parts)
            stages.ended("text")
            for piece in (*segment.unspoken, *tokens.unspoken):
                self._unspoken.setdefault(piece, False)
            self._break, self._end = max(self._break, segment.break_before), segment.span[1]
            if segment.pause is not None:
                self._add_pause(segment.pause)
            if tokens.ids:
                self.casting.check(segment.delivery)
                self._report()
                before, pause = self._break if self._count else Break.NONE, self._pause
                line = Line(
                    self._count, segment.source, tokens, before, segment.span, segment.words, segment.delivery, pause
                )
                self._count, self._break, self._pause = self._count + 1, Break.NONE, None
                self._most_silence += len(segment.source)
                yield line

    def _add_pause(self, seconds: float) -> None:
        self._pause, self._silence = (self._pause or 0) + seconds, self._silence + seconds
        if self._pause > MAX_PAUSE:
            raise InputError(f"pauses in a row add up to {self._pause:g} s, and the most at one place is {MAX_PAUSE} s")
        if self._silence > self._most_silence:
            raise InputError(
                f"the text asks for too much silence: {_FREE_SILENCE} s is allowed, and 1 s for each character spoken"
            )

    def _unless_held(self, lines: Iterator[Line]) -> Iterator[Line]:
        if self._held is None:
            return lines
        self._held += lines
        return iter(())

    def _fitted(self, lines: Sequence[Line]) -> list[Line]:
        tokenizer, spoken = self.casting.lead.model.tokenizer, [line.tokens for line in lines if line.tokens.ids]
        assert isinstance(tokenizer, FittingTokenizer)
        pauses = sum(line.silence(self._request.pause) for line in lines)
        timed = iter(tokenizer.fit(spoken, self._request.options["duration"] - pauses) if spoken else ())
        return [replace(line, tokens=next(timed)) if line.tokens.ids else line for line in lines]

    def _report(self) -> None:
        if new := [piece for piece, reported in self._unspoken.items() if not reported]:
            self._unspoken.update(dict.fromkeys(new, True))
            warn(f"left out what this model cannot say: {_listed(new)}")


def rehearse(casting: Casting, text: Text) -> Iterator[str]:
    """The source of each segment with words, without the cost of its phonemes. Faulty direction raises here too."""
    return (segment.source for segment in _front_end(casting).read(fragments_of(text)) if segment.parts)


def _front_end(casting: Casting) -> FrontEnd:
    style, request = casting.lead.style, casting.lead.request
    return FrontEnd(
        style.language,
        max_chars=style.max_chars,
        normalize=request.normalize,
        lexicon=style.lexicon,
        prephonemized=request.prephonemized,
        code_blocks=request.code_blocks,
        tags=style.tags,
        sentence_tags=style.sentence_tags,
        cast=casting if request.direction else None,
    )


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
    spec = replace(spec, check=lambda bundle, request, voice: None)  # phonemes need no clip
    casting, _ = cast_roles(Model(spec, bundle, spec.tokenizer.load()(bundle)), {"language": language, **options})
    return [line.tokens for line in Script(casting).read(text) if line.tokens.ids]
