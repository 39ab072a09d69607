"""Markdown as LLMs write it, read a character at a time.

A CommonMark parser needs a whole paragraph before it can tell what its first line is, and speech cannot wait for that.
"""

from collections.abc import Sequence

import regex

from mlx_engines.g2p.text.located import Char, Located
from mlx_engines.g2p.types import Break, Span

Event = Char | Break  # a character of running text ("\n" is a soft wrap), or the end of a block

_LONGEST_HEAD = 400
_BULLETS = "-*+•◦▪‣●⁃"
_UNDECIDED = regex.compile(rf"[{_BULLETS}_=#|:~> ]*|[> ]*(?:\d{{1,3}}[.)]?|`+|```[^`]*|~~~.*|[-*+] +\[(?:[ xX]\]?)?)")
_QUOTE = regex.compile(r"(?:>(?![=\d]) *)*")
_FENCE = regex.compile(r"(`{3,})[^`]*|(~{3,}).*")
_UNDERLINE = regex.compile(r"={2,}|-{2,}")
_RULE = regex.compile(r"(?:[-*_=] *){3,}")
_TABLE_RULE = regex.compile(r"(?=.*\|)(?=.*-)[-|: ]+")
_HEADING = regex.compile(r"#{1,6}(?: +|$)")
_BULLET = regex.compile(rf"[{_BULLETS}] +(?:\[[ xX]\] )?|[•◦▪‣●⁃]")
_NUMBERED = regex.compile(r"(\d{1,3})[.)] ")
# Only with something like an address, since "[Ann]: Hello" is a line of dialogue.
_LINK_DEFINITION = regex.compile(
    r"[> ]*\[(?!\^)[^\[\]]+\]: *(?:<[^<>]*>|(?:[a-z]+://|mailto:|data:|www\.|\.{0,2}/|#|[\w-]+[./][A-Za-z])[^ ]*)"
    r"""(?: +(?:"[^"]*"|'[^']*'|\([^()]*\)))? *"""
)
_INLINE_MARKS = frozenset("\\`*_~[]<>&|#$")


class Blocks:
    """Finds paragraphs, headings, list items, table rows and code. With `strip`, their markers are left out.

    `for_code`, if given, is said in place of each fenced block.
    """

    def __init__(self, *, strip: bool, for_code: str | None = None) -> None:
        self._strip, self._for_code = strip, for_code
        self._head: str | None = ""  # the start of a line, held until its kind is known
        self._spans: list[Span] = []  # one for each character of the head
        self._tail = ""  # the last two characters that were not spaces
        self._ends_with: Break | None = None  # for a line that is a block by itself
        self._fence = ""
        self._fresh = True  # no paragraph is open
        self._bold = self._in_list = self._in_quote = self._in_table = False

    @property
    def in_fence(self) -> bool:
        return bool(self._fence)

    @property
    def holds_text(self) -> bool:
        return bool(self._head)

    def push(self, char: str, span: Span) -> Sequence[Event]:
        """Takes one character. The only white space is " " and "\\n"."""
        was_code, head = self.in_fence, self._head
        events = self._push(char, span)
        if self._for_code is None or not (was_code or self._fence):
            return events
        if was_code:
            return ()
        fence = self._held((head or "").rstrip())
        said = Located.standing_for(self._for_code, (fence.spans[0][0], fence.spans[-1][1]))
        return [Break.PARAGRAPH, *said.chars(), Break.PARAGRAPH]

    def _push(self, char: str, span: Span) -> Sequence[Event]:
        if char == "\n":
            return self._end_line(span)
        if self._head is None:
            return self._text(char, span)
        head = self._head = (self._head + char).lstrip(" ")
        if head:
            self._spans[len(head) - 1 :] = [span]
        definition = self._strip and not self._fence and _LINK_DEFINITION.fullmatch(head, partial=True)
        if len(head) < _LONGEST_HEAD and (definition or _UNDECIDED.fullmatch(head)):
            return ()
        if self._strip and not self._fence and _LINK_DEFINITION.fullmatch(head[:-1]) and len(head) >= _LONGEST_HEAD:
            self._head = head[:-1]  # the rest of a long address
            return ()
        self._head = None
        return self._start_line(head)

    def _end_line(self, span: Span) -> list[Event]:
        head, self._head = self._head, ""
        events: list[Event] = []
        if head is not None:
            if (whole := self._markup_line(head.rstrip())) is not None:
                self._fresh = True
                return [whole] if self._strip else [whole, *self._held(head).chars(), whole]
            events = self._start_line(head)
        ending = Break.PARAGRAPH if self._bold and self._tail == "**" else self._ends_with  # a title in bold
        self._fresh = ending is not None
        return [*events, ("\n", span) if ending is None else ending]

    def _held(self, head: str) -> Located:
        return Located(head, self._spans[: len(head)])

    def _markup_line(self, line: str) -> Break | None:
        """The break that a line with no text stands for."""
        if self._fence:
            if line.lstrip("> ").startswith(self._fence):
                self._fence = ""
            return Break.PARAGRAPH if not self._fence or not line else None
        line = _QUOTE.sub("", line, count=1)
        if fence := _FENCE.fullmatch(line):
            self._fence = fence[1] or fence[2]
        elif _TABLE_RULE.fullmatch(line):
            self._in_table = True
        elif _UNDERLINE.fullmatch(line) and not self._fresh and not self._in_list:
            return Break.HEADING
        elif not line or _RULE.fullmatch(line):
            self._in_table = self._in_list = False
        elif not (self._strip and _LINK_DEFINITION.fullmatch(line)):
            return None
        return Break.PARAGRAPH

    def _start_line(self, head: str) -> list[Event]:
        self._bold = False
        if self._fence:
            self._ends_with = Break.SENTENCE
            return [event for char in self._held(head).chars() for event in self._text(*char)]
        line = _QUOTE.sub("", head, count=1)
        quoted = line != head
        before = Break.PARAGRAPH if quoted and not self._in_quote else None
        self._in_quote, self._ends_with = quoted, None
        if marker := _HEADING.match(line):
            before = self._ends_with = Break.HEADING
            self._in_table = self._in_list = False
            line = line[marker.end() :]
        elif marker := _BULLET.match(line):
            before, self._in_list = Break.PARAGRAPH, True
            line = line[marker.end() :]
        elif self._in_table or line.startswith("|"):
            before = self._ends_with = Break.PARAGRAPH
            self._in_table = True
        elif marker := _NUMBERED.match(line):
            # Otherwise it is the end of a wrapped sentence: "she was\n42. Then".
            if self._fresh or self._in_list or marker[1] == "1" or self._tail.endswith((":", "：")):
                before, self._in_list = Break.PARAGRAPH, True
        else:
            self._bold = self._fresh and line.startswith("**")
        events: list[Event] = [] if before is None else [before]
        kept = self._held(head)[len(head) - len(line) if self._strip else 0 :]
        return events + [event for char in kept.chars() for event in self._text(*char)]

    def _text(self, char: str, span: Span) -> Sequence[Char]:
        if char == " ":
            return [(char, span)]
        previous = self._tail[-1:]
        self._tail = previous + char
        start, end = span
        if self._strip and self._fence and char in _INLINE_MARKS:
            return [("\\", (start, start)), (char, span)]
        if self._strip and self._in_table and char == "|" and previous != "\\":
            return [(" ", (start, start)), (char, span), (" ", (end, end))]
        return [(char, span)]
