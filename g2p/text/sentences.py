"""Cuts running text into sentences, a character at a time, so that how the text arrives cannot matter."""

from collections.abc import Sequence

import regex

from mlx_engines.g2p.text.characters import graphemes, has_speech, is_unspaced
from mlx_engines.g2p.text.inline import in_markup
from mlx_engines.g2p.text.lexicon import Lexicon
from mlx_engines.g2p.text.lists import InlineList
from mlx_engines.g2p.text.located import Located
from mlx_engines.g2p.text.pieces import CLAUSE_MARKS
from mlx_engines.g2p.text.stops import FIRM_STOPS, Judge, Stop
from mlx_engines.g2p.types import Break, SentenceTags, Span

Sentence = tuple[Located, Break]  # the text, and the break after it

_STOPS = ".!?…‼⁉" + FIRM_STOPS
_CLOSERS = r"""["'”’»›)\]}）」』】》〉*_~`\p{Extended_Pictographic}\p{Emoji_Modifier}\ufe0f\u200d]"""
_ENDING = regex.compile(
    rf"(?<stops>[{_STOPS}]+)(?<closers>(?:{_CLOSERS}|[“‘«](?=\s|$)|</\w+>|\[\^?\d+\]|\[citation needed\])*)"
)
_HALF_A_CLOSER = regex.compile(r"<(?:/\w{0,10})?|\[\^?\d{0,4}|\[c[a-z ]{0,14}")
_JOINED_WRAP = regex.compile(r"[\p{L}\p{N}][-—–]")
_LONGEST_ENDING = 40


def ends_in_stop(text: str) -> bool:
    return any(ending.end() == len(text) for ending in _ENDING.finditer(text, max(0, len(text) - _LONGEST_ENDING)))


def _after_tags(text: str, end: int, tags: SentenceTags, final: bool) -> int | None:
    """A sentence's `end`, moved past the tags that stay with it; None if only more text can tell."""
    known = tags.trailing + tags.leading
    rest = text[_skip(text, end, known) :].lstrip(" \n")
    if not has_speech(rest):
        return len(text) if final else None
    return None if not final and any(tag.startswith(rest) for tag in known) else _skip(text, end, tags.trailing)


def _skip(text: str, start: int, tags: Sequence[str]) -> int:
    run = regex.match(r"(?:\s*\L<tags>)*", text, pos=start, tags=tags)
    assert run
    return run.end()


class Sentences:
    """Holds at most `limit` characters. Without a language, a stop before white space always ends a sentence."""

    def __init__(
        self,
        language: str | None,
        limit: int,
        lexicon: Lexicon | None,
        *,
        markup: bool,
        tags: SentenceTags | None = None,
    ) -> None:
        self.markup = markup  # whether a link, a tag or inline code may hold a stop
        self._language, self._limit = language, limit
        self._tags = tags
        self._judge = Judge(language or "", lexicon)
        # Quotation marks whose closing half may come after a space or a wrap.
        self._brackets = "«»" if language == "fr" else "“”" if language == "zh" else "「」"
        self._text = ""
        self._spans: list[Span] = []  # one for each character of the text
        self._stop: int | None = None  # the first stop in the text that is still in doubt
        self._quoted = False  # at the start of the text
        self._list = InlineList()

    @property
    def last(self) -> str:
        """The last character that is held, if any is."""
        return self._text[-1:]

    def push(self, char: str, span: Span) -> Sequence[Sentence]:
        text = self._text
        if char in " \n":
            if not text or text[-1] == "\n" or text[-1] == char:
                return ()
            text = text.removesuffix(" ")
        elif text[-1:] == "\n":
            joined = is_unspaced(char) or is_unspaced(text[-2:-1]) or _JOINED_WRAP.match(text[-3:-1])
            text = text[:-1] + ("" if joined else " ")
        self._text = text + char
        self._spans[len(text) :] = [span]
        if self._language and text[-2:] in (". ", ") ") and (start := self._list.next_item(self._text)):
            return [self._take(start, Break.SENTENCE), *self._settle(final=False)]
        if self._stop is None and char in _STOPS:
            self._stop = len(text)
        if self._stop is None and len(text) < self._limit:
            return ()
        done = self._settle(final=False)
        if len(self._text) > self._limit:
            done.append(self._overflow())
        return done

    def end_block(self, after: Break) -> list[Sentence]:
        done = [*self._settle(final=True), self._take(len(self._text), after)]
        self._quoted, self._list = False, InlineList()
        return done

    def _take(self, end: int, after: Break) -> Sentence:
        self._quoted = self._in_quotes(end)
        self._list.passed(self._text[:end])
        text, rest = self._text[:end].rstrip(" \n"), self._text[end:].lstrip(" \n")
        sentence = Located(text, self._spans[: len(text)])
        del self._spans[: len(self._text) - len(rest)]
        self._text = rest
        self._find_stop(0)
        return sentence, after

    def _find_stop(self, start: int) -> None:
        ending = _ENDING.search(self._text, start)
        self._stop = ending.start() if ending else None

    def _in_quotes(self, end: int) -> bool:
        opened, closed = (self._text.rfind(mark, 0, end) for mark in self._brackets)
        return self._quoted if opened == closed else opened > closed

    def _overflow(self) -> Sentence:
        text = self._text
        places = range(len(text) - 1, len(text) // 2, -1)
        for end in places:
            at_clause = text[end - 1] in CLAUSE_MARKS and (text[end] == " " or is_unspaced(text[end]))
            if at_clause and not (self.markup and in_markup(text[:end])):
                return self._take(end, Break.CLAUSE)
        for end in places:
            # Not beside a number, which would lose its unit or its month.
            at_space = text[end] == " " and text[end - 1].isalpha() and text[end + 1 : end + 2].isalpha()
            if at_space and not (self.markup and in_markup(text[:end])):
                return self._take(end, Break.NONE)
        end = text.rfind(" ", len(text) // 2)
        return self._take(end if end > 0 else len(text) - len(graphemes(text[-32:])[-1]), Break.NONE)

    def _settle(self, *, final: bool) -> list[Sentence]:
        done = []
        while self._stop is not None:
            ending = _ENDING.match(self._text, self._stop)
            assert ending
            end = self._sentence_end(ending, final)
            if end and self._tags:
                end = _after_tags(self._text, end, self._tags, final)
            if end is None:
                break
            if end:
                done.append(self._take(end, Break.SENTENCE))
            else:
                self._find_stop(ending.end())
        return done

    def _sentence_end(self, ending: regex.Match[str], final: bool) -> int | None:
        """Where the sentence ends; 0 if it goes on; None if only more text can tell."""
        text, end, stops, closers = self._text, ending.end(), ending["stops"], ending["closers"]
        before, rest = text[: ending.start()], text[end:]
        waiting = 0 if final else None
        if len(ending[0]) > _LONGEST_ENDING:
            return 0
        if not rest or _HALF_A_CLOSER.fullmatch(rest):
            return waiting
        firm = stops[-1] in FIRM_STOPS
        if stops == "．" and before[-1:].isdigit() and rest[0].isdigit():
            return 0
        if not (firm or rest[0] in " \n" or (stops[-1] in "!?" and is_unspaced(rest[0]))):
            return 0
        if self._language is None:
            return 0 if before[-1:] in " " else end
        if rest[0] in ",，、" or (self.markup and in_markup(text[:end])):
            return 0
        if self._in_quotes(end):
            if not rest.strip() or rest.strip() == self._brackets[1] == rest[-1]:
                return waiting
            if rest.lstrip()[0] == self._brackets[1]:
                end = text.index(self._brackets[1], end) + 1
                closers, rest = self._brackets[1], text[end:]
        if firm and self._language == "ja" and closers.endswith(("」", "』", "）")):
            return waiting if not rest.strip() else 0 if rest.lstrip()[0] in "とっ" else end
        verdict = self._judge.ends(Stop(before, stops, closers, rest, final), self._list)
        return None if verdict is None else end if verdict else 0
