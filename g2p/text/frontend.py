"""Text, whole or in fragments, to the segments that an engine speaks."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace

import regex

from mlx_engines.errors import InputError
from mlx_engines.g2p.text.characters import INVISIBLE, graphemes
from mlx_engines.g2p.text.lexicon import Lexicon
from mlx_engines.g2p.text.markdown import Blocks, Event, Inline
from mlx_engines.g2p.text.normalize import to_units
from mlx_engines.g2p.text.pieces import Unit, pieces
from mlx_engines.g2p.text.sentences import Sentence, Sentences
from mlx_engines.g2p.text.spelling import rules_for
from mlx_engines.g2p.text.tags import Turns
from mlx_engines.g2p.types import Break, Segment

_TAG = regex.compile(r"([a-z]{2,3})(?:-[a-z]{4})?(?:-([a-z]{2}|\d{3}))?(?:-[a-z\d]+)*")
_NEWLINES = {"\r": "\n", "\n": "\n", "\v": "\n", "\x85": "\n", "\u2028": "\n", "\f": "\n\n", "\u2029": "\n\n"}
_TERMINAL_CODE = regex.compile(r"\x1b\[[0-9;?]{0,30}[A-Za-z]")
# A sentence is cut once this much of it is held, even if its end has not come.
_LEAST_HELD, _MOST_HELD = 1000, 8000


class FrontEnd:
    """Serves one text. Every stage takes one character at a time, so any split into fragments gives the same segments.

    The iterators are lazy. What one leaves unread, the next one yields.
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
    ) -> None:
        tag = _TAG.fullmatch(language.lower().replace("_", "-")) if isinstance(language, str) else None
        if not tag:
            raise InputError(f"{language!r} is not a language tag; use one such as 'en', 'en-GB' or 'zh'")
        if not isinstance(max_chars, int) or max_chars < 1:
            raise InputError(f"max_chars is {max_chars!r}; give a whole number of 1 or more")
        normalize = normalize and not prephonemized
        self._max_chars, self._lexicon, self._prephonemized = max_chars, lexicon, prephonemized
        self._rules = rules_for(tag[1], (tag[2] or "").upper()) if normalize else None
        self._blocks = None if prephonemized else Blocks(strip=normalize)
        self._tags = regex.compile(tags) if tags else None
        self._turns = Turns(self._tags) if self._tags else None
        self._inline = Inline(tags) if normalize else None
        held = min(max(_LEAST_HELD, 2 * max_chars), _MOST_HELD)
        self._sentences = Sentences(None if prephonemized else tag[1], held, lexicon, markup=normalize or bool(tags))
        self._unread: deque[Iterator[str | None]] = deque()  # None marks the end of the text
        self._ready: deque[Segment] = deque()
        self._previous = ""
        self._escape = ""  # the start of a terminal's colour code
        self._break = Break.NONE
        self._has_spoken = False

    def feed(self, fragment: str) -> Iterator[Segment]:
        """The segments that `fragment` completes."""
        if not isinstance(fragment, str):
            raise InputError(f"text must be a string, not {type(fragment).__name__}; decode or convert it first")
        self._unread.append(iter(fragment))
        return self._drain()

    def finish(self) -> Iterator[Segment]:
        """The rest, once the text has ended."""
        self._unread.append(iter([None]))
        return self._drain()

    def _drain(self) -> Iterator[Segment]:
        while self._ready or self._unread:
            if self._ready:
                yield self._ready.popleft()
                continue
            for char in self._unread[0]:
                for event in self._events(char):
                    self._take(event)
                if self._ready:
                    break
            else:
                self._unread.popleft()

    def _events(self, char: str | None) -> Iterable[Event]:
        if self._escape or (char == "\x1b" and self._inline):
            held, self._escape = self._escape + (char or ""), ""
            code = _TERMINAL_CODE.fullmatch(held, partial=True) if char else None
            if code:
                self._escape = held if code.partial else ""
                return ()
            events = [event for early in (held[:-1] if char else held) for event in self._block_events(early)]
            return [*events, *self._events(char)]
        if char is None:
            return [*(self._blocks.push("\n") if self._blocks else ()), Break.SENTENCE]
        return () if char in INVISIBLE and self._inline else self._block_events(char)

    def _block_events(self, char: str) -> Iterable[Event]:
        previous, self._previous = self._previous, char
        if char in _NEWLINES:
            if previous == "\r" and char == "\n":
                return ()
            if not self._blocks:
                return [Break.PARAGRAPH if previous in _NEWLINES else Break.SENTENCE]
            return [event for newline in _NEWLINES[char] for event in self._blocks.push(newline)]
        if char.isspace():
            char = " "
        return self._blocks.push(char) if self._blocks else char

    def _take(self, event: Event) -> None:
        if isinstance(event, str):
            for sentence in self._sentences.push(event):
                self._speak(sentence)
            return
        done = self._sentences.end_block(event)
        if event is Break.HEADING and len(done) == 1 and done[0][0]:  # an underlined heading is known only now
            self._break = event
        for sentence in done:
            self._speak(sentence)
        if self._inline:
            self._inline.end_block()

    def _speak(self, sentence: Sentence) -> None:
        text, after = sentence
        if self._inline:
            text = " ".join(self._inline.strip(text).split())
        if self._prephonemized:
            units = [Unit(symbol, symbol, phonemic=True) for symbol in graphemes(text)]
        else:
            units = to_units(text, self._rules, self._lexicon, self._tags) if text else []
        for segment in pieces(units, self._max_chars, Break.NONE):
            if self._turns:
                segment = self._turns.carry(segment)
            before = max(self._break, segment.break_before) if self._has_spoken else Break.NONE
            self._ready.append(replace(segment, break_before=before))
            # A segment with nothing to say passes its break on, so that skipping it loses no pause.
            self._break = Break.NONE if segment.parts else before
            self._has_spoken |= bool(segment.parts)
        self._break = max(self._break, after)
