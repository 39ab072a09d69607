"""Text, whole or in fragments, to the segments that an engine speaks."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import regex

from mlx_engines.errors import InputError
from mlx_engines.g2p.text.characters import INVISIBLE, TERMINAL_CODE, graphemes
from mlx_engines.g2p.text.direction.cues import Cast, Pause, Reading, Style
from mlx_engines.g2p.text.direction.director import Directed, Director
from mlx_engines.g2p.text.direction.readings import Readings
from mlx_engines.g2p.text.hidden import Hidden
from mlx_engines.g2p.text.hyphens import wrap_hyphens
from mlx_engines.g2p.text.inline import Inline
from mlx_engines.g2p.text.lexicon import Lexicon
from mlx_engines.g2p.text.markdown import Blocks, Event
from mlx_engines.g2p.text.normalize import Replacement, to_units
from mlx_engines.g2p.text.phrases import phrases
from mlx_engines.g2p.text.pieces import pieces
from mlx_engines.g2p.text.sentences import Sentence, Sentences, ends_in_stop
from mlx_engines.g2p.text.spelling import rules_for, split_tag
from mlx_engines.g2p.text.tags import Turns
from mlx_engines.g2p.text.units import Unit
from mlx_engines.g2p.types import Block, Break, Delivery, Flush, Phonemes, Segment, SentenceTags, Span

CODE_BLOCKS = ("read", "skip", "announce")

_NEWLINES = {"\r": "\n", "\n": "\n", "\v": "\n", "\x85": "\n", "\u2028": "\n", "\f": "\n\n", "\u2029": "\n\n"}
_CLOSING = ".,;:!?…)”’»\"'*_。，、！？；：」』）"
# A sentence is cut once this much of it is held, even if its end has not come.
_LEAST_HELD, _MOST_HELD = 1000, 8000


@dataclass(frozen=True)
class _Edge:
    """The start or end of a `Block`, or the end of the text."""

    pause: Break
    opens_block: bool = False


class FrontEnd:
    """Serves one text. Every stage takes one character at a time, so any split into fragments gives the same segments.

    The iterators are lazy. What one leaves unread, the next one yields. Spans count the characters of all that has
    been fed, fragments and blocks' texts alike, as if joined with nothing between them.

    Direction is followed only with a `cast`.
    """

    def __init__(
        self,
        language: str,
        *,
        max_chars: int,
        normalize: bool = True,
        lexicon: Lexicon | None = None,
        prephonemized: bool = False,
        tags: str | None = None,
        sentence_tags: SentenceTags | None = None,
        code_blocks: str = "read",
        cast: Cast | None = None,
    ) -> None:
        if not isinstance(max_chars, int) or max_chars < 1:
            raise InputError(f"max_chars is {max_chars!r}; give a whole number of 1 or more")
        if code_blocks not in CODE_BLOCKS:
            raise InputError(f"code_blocks must be one of {', '.join(CODE_BLOCKS)}, not {code_blocks!r:.60}")
        normalize = normalize and not prephonemized
        self._prephonemized = prephonemized
        self._inline = Inline() if normalize else None
        self._in_block = False
        self._director = Director(cast) if cast else None
        self._prepare(Style(language, max_chars, lexicon, tags, sentence_tags))
        self._for_code = {"skip": "", "announce": phrases(self._language).code_block}.get(code_blocks)
        self._blocks = None if prephonemized else Blocks(strip=normalize, for_code=self._for_code)
        self._hidden = Hidden(self._show, lambda: self._in_fence) if normalize else None
        self._delivery = Delivery()
        self._cues: list[Delivery | Pause] = []  # not yet in force
        if self._director and self._director.delivery != self._delivery:
            self._cues.append(self._director.delivery)
        self._pause: float | None = None  # before the next segment
        self._readings = Readings()
        self._unread: deque[Iterator[str | _Edge | Flush]] = deque()
        self._ready: deque[Segment] = deque()
        self._offset = 0  # of the next character
        self._previous = ""
        self._escape = ""  # the start of a terminal's colour code
        self._hyphenated = False  # by a soft hyphen, so that a newline after it is within a word
        self._break = Break.NONE
        self._has_spoken = False

    def read(self, fragments: Iterable[str | Block | Flush]) -> Iterator[Segment]:
        """The segments of a whole text."""
        for fragment in fragments:
            yield from self.feed(fragment)
        yield from self.finish()

    def feed(self, fragment: str | Block | Flush) -> Iterator[Segment]:
        """The segments that `fragment` completes. A block completes its own, and any text before it."""
        if isinstance(fragment, Block):
            pause = Break.HEADING if fragment.kind == "heading" else Break.PARAGRAPH
            self._unread.append(chain([_Edge(pause, opens_block=True)], fragment.text, [_Edge(pause)]))
        elif isinstance(fragment, Flush):
            self._unread.append(iter([fragment]))
        elif isinstance(fragment, str):
            self._unread.append(iter(fragment))
        else:
            raise InputError(f"text must be a string, not {type(fragment).__name__}; decode or convert it first")
        return self._drain()

    def finish(self) -> Iterator[Segment]:
        """The rest, once the text has ended."""
        self._unread.append(iter([_Edge(Break.SENTENCE)]))
        return self._drain()

    @property
    def _in_fence(self) -> bool:
        return bool(self._blocks and self._blocks.in_fence)

    @property
    def _is_markdown(self) -> bool:
        return not (self._in_block or (self._director and self._director.in_document))

    def _prepare(self, style: Style) -> None:
        """Between sentences, for the voice that speaks next."""
        self._style, (self._language, region) = style, split_tag(style.language)
        self._rules = rules_for(self._language, region) if self._inline else None
        self._tags = regex.compile(style.tags) if style.tags else None
        self._turns = Turns(self._tags) if self._tags else None
        if self._inline:
            self._inline.tags = style.tags
        held = min(max(_LEAST_HELD, 2 * style.max_chars), _MOST_HELD)
        language = None if self._prephonemized else self._language
        self._sentences = Sentences(language, held, style.lexicon, markup=False, tags=style.sentence_tags)
        self._begin_block()

    def _begin_block(self) -> None:
        self._strips = bool(self._inline) and self._is_markdown
        self._sentences.markup = bool(self._tags) or self._strips

    def _drain(self) -> Iterator[Segment]:
        while self._ready or self._unread:
            if self._ready:
                yield self._ready.popleft()
                continue
            for item in self._unread[0]:
                if isinstance(item, str):
                    self._read(item)
                    self._offset += 1
                elif isinstance(item, Flush):
                    self._flush()
                else:
                    self._cross(item)
                if self._ready:
                    break
            else:
                self._unread.popleft()

    def _read(self, char: str) -> None:
        if self._escape or (char == "\x1b" and self._inline):
            if code := TERMINAL_CODE.fullmatch(self._escape + char, partial=True):
                self._escape = self._escape + char if code.partial else ""
            else:
                self._release_escape()
                self._read(char)
        elif char in INVISIBLE and self._inline:
            self._hyphenated = char == "\u00ad"
        elif self._hyphenated and char in "\r\n":
            self._hyphenated = char == "\r"
        else:
            self._hyphenated = False
            self._filter(char, self._offset)

    def _filter(self, char: str, offset: int) -> None:
        if self._hidden and self._is_markdown:
            self._hidden.push(char, offset)
        else:
            self._show(char, offset)

    def _show(self, char: str, offset: int) -> None:
        self._take(self._events(char, (offset, offset + 1)))

    def _release_escape(self) -> None:
        """What began like a colour code was text."""
        held, self._escape = self._escape, ""
        for offset, char in enumerate(held, self._offset - len(held)):
            self._filter(char, offset)

    def _flush(self) -> None:
        """What is hidden, and a line that is under way, go on after it."""
        if self._blocks and self._blocks.holds_text:
            self._take(self._blocks.push("\n", (self._offset, self._offset)))
        self._follow([*(self._director.flush() if self._director else ()), Break.SENTENCE])
        self._give_pause()

    def _give_pause(self) -> None:
        """One with no words after it yet."""
        if self._pause is not None:
            at = (self._offset, self._offset)
            self._ready.append(Segment((), "", Break.NONE, span=at, delivery=self._delivery, pause=self._pause))
            self._pause = None

    def _cross(self, edge: _Edge) -> None:
        self._release_escape()
        unclosed = self._hidden.finish() if self._hidden else ""
        if self._blocks:
            self._take(self._blocks.push("\n", (self._offset, self._offset)))
        if self._director:
            self._follow(self._director.finish(opens_block=edge.opens_block))
        # As an event, HEADING would make a heading of the text before it.
        self._take([min(edge.pause, Break.PARAGRAPH)])
        self._give_pause()
        if unclosed:
            lost = (f"the text after an unclosed {unclosed}",)
            self._ready.append(Segment((), "", Break.NONE, unspoken=lost, span=(self._offset, self._offset)))
        self._break = max(self._break, edge.pause)
        if edge.opens_block and self._blocks:  # an open fence or table ends here
            self._blocks = Blocks(strip=bool(self._inline), for_code=self._for_code)
        self._in_block = edge.opens_block
        self._begin_block()

    def _events(self, char: str, span: Span) -> Iterable[Event]:
        previous, self._previous = self._previous, char
        if char in _NEWLINES:
            if previous == "\r" and char == "\n":
                return ()
            if not self._is_markdown and (self._blocks or not self._in_block):
                return [("\n", span)]
            if not self._blocks:
                return [Break.PARAGRAPH if previous in _NEWLINES else Break.SENTENCE]
            return [event for newline in _NEWLINES[char] for event in self._blocks.push(newline, span)]
        if char.isspace():
            char = " "
        return self._blocks.push(char, span) if self._blocks and self._is_markdown else [(char, span)]

    def _take(self, events: Iterable[Event]) -> None:
        if self._director:
            for event in events:
                self._follow(self._director.push(event, self._in_fence))
        else:
            self._follow(events)

    def _follow(self, events: Iterable[Directed]) -> None:
        for event in events:
            if isinstance(event, tuple):
                if self._cues and not self._closes(event[0]):
                    self._cut()
                for sentence in self._sentences.push(*event):
                    self._speak(sentence)
            elif isinstance(event, Break):
                self._end_block(event)
            elif isinstance(event, Reading):
                self._follow(self._readings.stand_in(event))
            elif isinstance(event, Delivery) or event.cuts or not self._sentences.last:
                self._cues.append(event)

    def _closes(self, char: str) -> bool:
        """Punctuation after a tag stays with the words before it."""
        return char in _CLOSING and self._sentences.last not in " \n"

    def _end_block(self, after: Break) -> None:
        done = self._sentences.end_block(after)
        if after is Break.HEADING and len(done) == 1 and done[0][0].text:  # an underlined heading is known only now
            self._break = after
        for sentence in done:
            self._speak(sentence)
        if self._inline:
            self._inline.end_block()
        self._begin_block()
        self._obey()

    def _cut(self) -> None:
        """Ends the segment where direction stands, even within a sentence."""
        *whole, (last, _) = self._sentences.end_block(Break.NONE)
        if self._strips and (opening := regex.search(r"(?<!\S)[*_]+$", last.text)):  # emphasis around the tag
            last = last[: len(last.text[: opening.start()].rstrip())]
        for sentence in (*whole, (last, Break.SENTENCE if ends_in_stop(last.text) else Break.CLAUSE)):
            self._speak(sentence)
        self._obey()

    def _obey(self) -> None:
        cues, self._cues = self._cues, []
        for cue in cues:
            if isinstance(cue, Pause):
                self._pause = (self._pause or 0) + cue.seconds
            elif self._director and cue != self._delivery:
                if (cue.voice, cue.language) != (self._delivery.voice, self._delivery.language):
                    self._prepare(self._director.cast.style(cue))
                self._delivery = cue

    def _speak(self, sentence: Sentence) -> None:
        written, after = sentence
        plain = self._inline.strip(written).fold_spaces() if self._inline and self._strips else written
        plain, given = self._readings.restore(plain)
        lexicon = self._style.lexicon
        text = plain.text
        if not text:
            units = []
        elif self._prephonemized:
            units = _phonemes(text, given)
        elif self._rules is None:
            units = to_units(text, None, lexicon, self._tags, given=given)
        else:
            starts_block = self._break >= Break.PARAGRAPH or not self._has_spoken
            is_title = starts_block and (after >= Break.PARAGRAPH or self._break is Break.HEADING)
            rules = self._rules.titles if is_title else self._rules.running
            units = to_units(text, rules, lexicon, self._tags, wrap_hyphens(written, plain, self._language), given)
        segments = list(pieces(units, plain, self._style.max_chars))
        if segments:  # markup at the sentence's ends belongs to it
            segments[0] = replace(segments[0], span=(written.spans[0][0], segments[0].span[1]))
            segments[-1] = replace(segments[-1], span=(segments[-1].span[0], written.spans[-1][1]))
        for segment in segments:
            if self._turns:
                segment = self._turns.carry(segment)
            before = max(self._break, segment.break_before) if self._has_spoken else Break.NONE
            self._ready.append(replace(segment, break_before=before, delivery=self._delivery, pause=self._pause))
            self._pause = None
            # A segment with nothing to say passes its break on, so that skipping it loses no pause.
            self._break = Break.NONE if segment.parts else before
            self._has_spoken |= bool(segment.parts)
        self._break = max(self._break, after)


def _phonemes(text: str, given: Sequence[Replacement]) -> list[Unit]:
    """Prephonemized text, in which SSML may give some words."""
    units, position = [], 0
    for start, end, part in (*given, (len(text), len(text), "")):
        units += [Unit(symbol, symbol, phonemic=True) for symbol in graphemes(text[position:start])]
        if start < end:
            said = part.symbols if isinstance(part, Phonemes) else part
            units.append(Unit(text[start:end], said, phonemic=isinstance(part, Phonemes)))
        position = end
    return units
