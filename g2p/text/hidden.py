"""Takes out what a reader of the rendered text would not see: reasoning, comments, front matter and struck-out words.

These may hold blank lines and stops, so they go before the text is cut into blocks.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import regex

_REASONING = "think|thinking|thought|thoughts|reasoning|scratchpad"
_OPENER = regex.compile(
    r"(?<comment><!--)"
    rf"|<(?i:(?<block>{_REASONING}|script|style)|(?<struck>del|s|strike))(?: [\w-]+=[^<>\n]{{0,200}})?>"
    r"|(?<tildes>~~)[^~\s]|(?<formula>\$\$|\\\[)|(?<front>---|\+\+\+) {0,9}[\r\n]"
)
_CLOSERS = {"<!--": "-->", "\\[": "\\]"}
_SETTING = regex.compile(r"""["']?[\w.$/-]+(?: [\w-]+){0,2}["']? *(?::(?: .*)?|=.*)|#.*""")
_MORE_OF_A_SETTING = regex.compile(r"(?:[ \t\[\]}]|- ).*|")
_ADDRESS_STARTS = ("](", 'src="', 'href="', "src='", "href='")
_BASE64 = frozenset("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/=")
_MOST_HELD = 4000  # an opener that is not closed by then was text
_MOST_FRONT_MATTER = 16000
_LONGEST_ADDRESS = 100  # of what is passed on, for the inline markup's rules to remove
_TAIL = 16


@dataclass
class _Region:
    kind: str  # the group of `_OPENER`
    opener: str
    closer: str
    held: list[tuple[str, int]] | None  # None if it is hidden however long it runs
    tail: str = ""
    lines: list[str] = field(default_factory=lambda: [""])


class Hidden:
    """Calls `show` with each character that is left, and its offset. Code is left whole."""

    def __init__(self, show: Callable[[str, int], None], in_fence: Callable[[], bool]) -> None:
        self._show, self._in_fence = show, in_fence
        self._opening: list[tuple[str, int]] = []
        self._region: _Region | None = None
        self._unclosed_until: dict[str, int] = {}  # by kind, so that no stretch is searched twice
        self._addresses = _Addresses()
        self._last = ""
        self._at_start = self._at_line_start = True
        self._in_ticks = False

    def push(self, char: str, offset: int) -> None:
        if self._region:
            self._continue(self._region, char, offset)
        elif self._opening or self._may_open(char):
            self._opening.append((char, offset))
            self._try_opening()
        else:
            self._pass(char, offset)

    def finish(self) -> str:
        """Shows what was held. Returns the opener that hid the rest of the text, if one did."""
        while self._opening or self._region:
            if not (region := self._region):
                self._release(self._opening)
            elif region.held is None:
                self._region = None
                return region.opener
            elif region.kind == "front" and region.lines[-1].rstrip() == region.closer:
                self._region = None
            else:
                self._give_up(region)
        return ""

    def _may_open(self, char: str) -> bool:
        if char not in "<~$\\" and not (self._at_start and char in "-+"):
            return False
        return not (self._in_ticks or self._last == "\\" or self._last == char == "~" or self._in_fence())

    def _try_opening(self) -> None:
        match = _OPENER.fullmatch("".join(char for char, _ in self._opening), partial=True)
        if match and match.partial:
            return
        kind = (match and match.lastgroup) or ""
        is_token = match and match[0] == "<s>" and self._at_start  # a language model's, for the start of its text
        if not match or is_token or self._opening[0][1] < self._unclosed_until.get(kind, 0):
            self._release(self._opening)
            return
        name = match[kind]
        opener, closer = (f"<{name}>", f"</{name.lower()}>") if name.isalpha() else (name, _CLOSERS.get(name, name))
        # As in Markdown, one that starts a line needs no end. Within a line, it may be a mention of the tag.
        endless = self._at_line_start and kind in ("comment", "block")
        self._region = _Region(kind, opener, closer, None if endless else self._opening, match[0][-1] * (name == "~~"))
        self._opening = []

    def _continue(self, region: _Region, char: str, offset: int) -> None:
        region.tail = region.tail[-_TAIL:] + char.lower()
        if region.held is not None:
            region.held.append((char, offset))
        if region.kind == "front":
            self._continue_front_matter(region, char)
        elif region.tail.endswith(region.closer) and not (region.kind == "tildes" and region.tail[-3].isspace()):
            self._region = None
            if region.kind == "formula":  # on one line, so that "+ 1" is no list item
                for held, at in region.held or ():
                    self._pass(" " if held.isspace() else held, at)
        elif region.held is not None:
            blank_line = region.tail.replace(" ", "").endswith(("\n\n", "\n\r\n", "\r\r"))
            if len(region.held) > _MOST_HELD or (blank_line and region.kind not in ("comment", "block")):
                self._give_up(region)

    def _continue_front_matter(self, region: _Region, char: str) -> None:
        if len(region.held or ()) > _MOST_FRONT_MATTER:
            self._give_up(region)
        elif char not in "\r\n":
            region.lines[-1] += char
        elif line := region.lines[-1].rstrip():
            has_settings = len(region.lines) > 1
            if has_settings and line in (region.closer, "..."):
                self._region, self._at_start = None, False
            elif _SETTING.fullmatch(line) or (has_settings and _MORE_OF_A_SETTING.fullmatch(line)):
                region.lines[-1:] = [""] if line[0] == "#" else [line, ""]
            else:
                self._give_up(region)

    def _give_up(self, region: _Region) -> None:
        assert region.held
        self._region, self._unclosed_until[region.kind] = None, region.held[-1][1]
        self._release(region.held)

    def _release(self, held: list[tuple[str, int]]) -> None:
        self._opening = []
        self._pass(*held[0])
        for char, offset in held[1:]:
            self.push(char, offset)

    def _pass(self, char: str, offset: int) -> None:
        if char in "\r\n":
            self._at_line_start, self._in_ticks = True, False
        elif not char.isspace():
            self._at_start = self._at_line_start = False
            self._in_ticks ^= char == "`" and self._last != "`"
        self._last = char
        if self._addresses.keeps(char):
            self._show(char, offset)


class _Addresses:
    """Cuts short the address of a link or an image, which may be megabytes of embedded data."""

    def __init__(self) -> None:
        self._tail = ""
        self._closer = ""  # of the address that is being read
        self._length = self._depth = self._cut_depth = 0
        self._in_data = False

    def keeps(self, char: str) -> bool:
        previous, self._tail = self._tail[-1:], self._tail[-_TAIL:] + char
        if self._in_data:
            wraps = self._closer and char in "\r\n" and (previous in _BASE64 or previous + char == "\r\n")
            if char in _BASE64 or wraps:
                return False
            self._in_data = False
        if char == "," and self._tail.endswith(";base64,"):
            self._in_data = True
        if not self._closer:
            if char in "(\"'" and self._tail.endswith(_ADDRESS_STARTS):
                self._closer = char.replace("(", ")")
                self._length = self._depth = self._cut_depth = 0
            return True
        if char.isspace() or (char == self._closer and not self._depth):
            self._closer = ""
            return True
        self._length += 1
        is_kept = self._length <= _LONGEST_ADDRESS
        if self._closer == ")" and char in "()":
            self._depth += 1 if char == "(" else -1
            if char == ")" and not self._cut_depth:  # its other half was kept
                return True
            if not is_kept:
                self._cut_depth += 1 if char == "(" else -1
        return is_kept
