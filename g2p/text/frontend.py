"""Text, whole or in fragments, to the segments that an engine speaks."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain

import regex

from mlx_engines.errors import InputError
from mlx_engines.g2p.text.characters import INVISIBLE, TERMINAL_CODE, graphemes
from mlx_engines.g2p.text.hidden import Hidden
from mlx_engines.g2p.text.hyphens import wrap_hyphens
from mlx_engines.g2p.text.inline import Inline
from mlx_engines.g2p.text.lexicon import Lexicon
from mlx_engines.g2p.text.markdown import Blocks, Event
from mlx_engines.g2p.text.normalize import to_units
from mlx_engines.g2p.text.phrases import phrases
from mlx_engines.g2p.text.pieces import pieces
from mlx_engines.g2p.text.sentences import Sentence, Sentences
from mlx_engines.g2p.text.spelling import rules_for
from mlx_engines.g2p.text.tags import Turns
from mlx_engines.g2p.text.units import Unit
from mlx_engines.g2p.types import Block, Break, Segment, SentenceTags, Span

CODE_BLOCKS = ("read", "skip", "announce")

_TAG = regex.compile(r"([a-z]{2,3})(?:-[a-z]{4})?(?:-([a-z]{2}|\d{3}))?(?:-[a-z\d]+)*")
_NEWLINES = {"\r": "\n", "\n": "\n", "\v": "\n", "\x85": "\n", "\u2028": "\n", "\f": "\n\n", "\u2029": "\n\n"}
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
    ) -> None:
        tag = _TAG.fullmatch(language.lower().replace("_", "-")) if isinstance(language, str) else None
        if not tag:
            raise InputError(f"{language!r} is not a language tag; use one such as 'en', 'en-GB' or 'zh'")
        if not isinstance(max_chars, int) or max_chars < 1:
            raise InputError(f"max_chars is {max_chars!r}; give a whole number of 1 or more")
        if code_blocks not in CODE_BLOCKS:
            raise InputError(f"code_blocks must be one of {', '.join(CODE_BLOCKS)}, not {code_blocks!r:.60}")
        normalize = normalize and not prephonemized
        self._max_chars, self._lexicon, self._prephonemized = max_chars, lexicon, prephonemized
        self._language = tag[1]
        self._rules = rules_for(tag[1], (tag[2] or "").upper()) if normalize else None
        self._for_code = {"skip": "", "announce": phrases(tag[1]).code_block}.get(code_blocks)
        self._blocks = None if prephonemized else Blocks(strip=normalize, for_code=self._for_code)
        self._hidden = Hidden(self._show, lambda: bool(self._blocks and self._blocks.in_fence)) if normalize else None
        self._tags = regex.compile(tags) if tags else None
        self._turns = Turns(self._tags) if self._tags else None
        self._inline = Inline(tags) if normalize else None
        held = min(max(_LEAST_HELD, 2 * max_chars), _MOST_HELD)
        self._sentences = Sentences(
            None if prephonemized else tag[1], held, lexicon, markup=normalize or bool(tags), tags=sentence_tags
        )
        self._unread: deque[Iterator[str | _Edge]] = deque()
        self._ready: deque[Segment] = deque()
        self._offset = 0  # of the next character
        self._in_block = False
        self._previous = ""
        self._escape = ""  # the start of a terminal's colour code
        self._hyphenated = False  # by a soft hyphen, so that a newline after it is within a word
        self._break = Break.NONE
        self._has_spoken = False

    def read(self, fragments: Iterable[str | Block]) -> Iterator[Segment]:
        """The segments of a whole text."""
        for fragment in fragments:
            yield from self.feed(fragment)
        yield from self.finish()

    def feed(self, fragment: str | Block) -> Iterator[Segment]:
        """The segments that `fragment` completes. A block completes its own, and any text before it."""
        if isinstance(fragment, Block):
            pause = Break.HEADING if fragment.kind == "heading" else Break.PARAGRAPH
            self._unread.append(chain([_Edge(pause, opens_block=True)], fragment.text, [_Edge(pause)]))
        elif isinstance(fragment, str):
            self._unread.append(iter(fragment))
        else:
            raise InputError(f"text must be a string, not {type(fragment).__name__}; decode or convert it first")
        return self._drain()

    def finish(self) -> Iterator[Segment]:
        """The rest, once the text has ended."""
        self._unread.append(iter([_Edge(Break.SENTENCE)]))
        return self._drain()

    def _drain(self) -> Iterator[Segment]:
        while self._ready or self._unread:
            if self._ready:
                yield self._ready.popleft()
                continue
            for item in self._unread[0]:
                if isinstance(item, str):
                    self._read(item)
                    self._offset += 1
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
        if self._hidden and not self._in_block:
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

    def _cross(self, edge: _Edge) -> None:
        self._release_escape()
        unclosed = self._hidden.finish() if self._hidden else ""
        if self._blocks:
            self._take(self._blocks.push("\n", (self._offset, self._offset)))
        # As an event, HEADING would make a heading of the text before it.
        self._take([min(edge.pause, Break.PARAGRAPH)])
        if unclosed:
            lost = (f"the text after an unclosed {unclosed}",)
            self._ready.append(Segment((), "", Break.NONE, unspoken=lost, span=(self._offset, self._offset)))
        self._break = max(self._break, edge.pause)
        if edge.opens_block and self._blocks:  # an open fence or table ends here
            self._blocks = Blocks(strip=bool(self._inline), for_code=self._for_code)
        self._in_block = edge.opens_block
        self._sentences.markup = bool(self._tags or (self._inline and not self._in_block))

    def _events(self, char: str, span: Span) -> Iterable[Event]:
        previous, self._previous = self._previous, char
        if char in _NEWLINES:
            if previous == "\r" and char == "\n":
                return ()
            if not self._blocks:
                return [Break.PARAGRAPH if previous in _NEWLINES else Break.SENTENCE]
            if self._in_block:
                return [("\n", span)]
            return [event for newline in _NEWLINES[char] for event in self._blocks.push(newline, span)]
        if char.isspace():
            char = " "
        return self._blocks.push(char, span) if self._blocks and not self._in_block else [(char, span)]

    def _take(self, events: Iterable[Event]) -> None:
        for event in events:
            if not isinstance(event, Break):
                for sentence in self._sentences.push(*event):
                    self._speak(sentence)
                continue
            done = self._sentences.end_block(event)
            if event is Break.HEADING and len(done) == 1 and done[0][0].text:  # an underlined heading is known only now
                self._break = event
            for sentence in done:
                self._speak(sentence)
            if self._inline:
                self._inline.end_block()

    def _speak(self, sentence: Sentence) -> None:
        written, after = sentence
        plain = self._inline.strip(written).fold_spaces() if self._inline and not self._in_block else written
        text = plain.text
        if not text:
            units = []
        elif self._prephonemized:
            units = [Unit(symbol, symbol, phonemic=True) for symbol in graphemes(text)]
        elif self._rules is None:
            units = to_units(text, None, self._lexicon, self._tags)
        else:
            starts_block = self._break >= Break.PARAGRAPH or not self._has_spoken
            is_title = starts_block and (after >= Break.PARAGRAPH or self._break is Break.HEADING)
            rules = self._rules.titles if is_title else self._rules.running
            units = to_units(text, rules, self._lexicon, self._tags, wrap_hyphens(written, plain, self._language))
        segments = list(pieces(units, plain, self._max_chars))
        if segments:  # markup at the sentence's ends belongs to it
            segments[0] = replace(segments[0], span=(written.spans[0][0], segments[0].span[1]))
            segments[-1] = replace(segments[-1], span=(segments[-1].span[0], written.spans[-1][1]))
        for segment in segments:
            if self._turns:
                segment = self._turns.carry(segment)
            before = max(self._break, segment.break_before) if self._has_spoken else Break.NONE
            self._ready.append(replace(segment, break_before=before))
            # A segment with nothing to say passes its break on, so that skipping it loses no pause.
            self._break = Break.NONE if segment.parts else before
            self._has_spoken |= bool(segment.parts)
        self._break = max(self._break, after)
