"""Cuts running text into sentences, a character at a time, so that how the text arrives cannot matter."""

from collections.abc import Sequence

import regex

from mlx_engines.g2p.text.abbreviations import DOTTED_NUMBERS, GERMAN_ARTICLES, GERMAN_COUNTED, abbreviations
from mlx_engines.g2p.text.characters import graphemes, has_speech, is_unspaced
from mlx_engines.g2p.text.inline import in_markup
from mlx_engines.g2p.text.lexicon import Lexicon
from mlx_engines.g2p.text.lists import InlineList
from mlx_engines.g2p.text.located import Located
from mlx_engines.g2p.text.pieces import CLAUSE_MARKS
from mlx_engines.g2p.types import Break, SentenceTags, Span

Sentence = tuple[Located, Break]  # the text, and the break after it

_FIRM_STOPS = "。｡．！？।॥؟۔።։။។"  # these need no space after them
_STOPS = ".!?…‼⁉" + _FIRM_STOPS
_CLOSERS = r"""["'”’»›)\]}）」』】》〉*_~`\p{Extended_Pictographic}\p{Emoji_Modifier}\ufe0f\u200d]"""
_ENDING = regex.compile(rf"(?<stops>[{_STOPS}]+)(?<closers>(?:{_CLOSERS}|[“‘«](?=\s|$)|</\w+>|\[\^?\d+\])*)")
_HALF_A_CLOSER = regex.compile(r"<(?:/\w{0,10})?|\[\^?\d{0,4}")
_LAST_WORD = regex.compile(r"(?:(?<previous>\w+) )?[^\w ]*_*(?<word>[\p{L}\p{M}\p{N}.'’]*+)$", regex.REVERSE)
_NEXT_WORD = regex.compile(r"[^\p{L}\p{N}]{0,8}+(?<word>[\p{L}\p{N}]{0,12})(?<after>.?)", regex.DOTALL)
_DOTTED = regex.compile(r"(?:\p{L}{1,2}\.)+\p{L}")
_NEVER_LAST = frozenset({"e.g", "i.e", "E.g", "I.e", "vs", "cf", "z.B", "d.h"})
_AFTER_TIME = regex.compile(r"[A-Z]{1,3}T|UTC|(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day|Eastern|Central|Pacific")
_QUOTES = regex.compile(r"""["'”’“‘»«)]""")
_CASELESS = regex.compile(r"\p{Lo}")
_JOINED_WRAP = regex.compile(r"[\p{L}\p{N}][-—–]")
_ONLY_A_TIME = r"(?:At|By|Around|About|Before|After|From|Until|Since) [\d:.]+ ?[AaPp]\.[Mm]"
_ROMAN = regex.compile(r"[IVX]+")
_NO_VOWEL = regex.compile(r"[B-DF-HJ-NP-TV-XZb-df-hj-np-tv-xz][b-df-hj-np-tv-xz]+")
# After these, "!" is often within a sentence: Oh! how cold it is.
_CRIES = frozenset({"Ach", "Ah", "Alas", "Ay", "Eh", "Ha", "Hark", "Hélas", "Lo", "O", "Oh", "Jeopardy", "Yahoo"})
_GREETING = r"(?:,|\b(?:Hello|Hi|Hey|Thanks|Welcome|morning|Hola|Hallo|Bonjour|Ciao|Olá)) \w+$"
_LONGEST_ENDING = 40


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


def _may_go_on(before: str, stops: str, closers: str, word: str, previous: str) -> bool:
    """Whether it is worth waiting for the next letter. At an ordinary stop, speech must start at once."""
    if ")" in closers or before.rfind("(") > before.rfind(")"):
        return True
    if _QUOTES.search(closers) or before.rfind("“") > max(0, before.rfind("”")):
        return bool(regex.search(r"""\w[,:]? ["'“‘«„]""", before))  # a quotation within the sentence
    if stops == ".":
        return False
    if closers in ("*", "_") or word in _CRIES:
        return True
    is_name = bool(previous) and word[:1].isupper() and not regex.search(_GREETING, before[-40:])
    return is_name and ("!" in stops or (previous[0].isupper() and not before.startswith(previous)))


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
        self._language, self._limit, self._lexicon = language, limit, lexicon
        self._tags = tags
        self._words = abbreviations(language or "")
        # Quotation marks whose closing half may come after a space or a wrap.
        self._brackets = "«»" if language == "fr" else "“”" if language == "zh" else "「」"
        self._text = ""
        self._spans: list[Span] = []  # one for each character of the text
        self._stop: int | None = None  # the first stop in the text that is still in doubt
        self._quoted = False  # at the start of the text
        self._list = InlineList()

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
        firm = stops[-1] in _FIRM_STOPS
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
        verdict = self._ends(before, stops, closers, rest, final)
        return None if verdict is None else end if verdict else 0

    def _ends(self, before: str, stops: str, closers: str, rest: str, final: bool) -> bool | None:
        following = _NEXT_WORD.match(rest)
        last = _LAST_WORD.search(before[-40:])
        assert following and last
        word, previous, upcoming = last["word"], last["previous"] or "", following["word"]
        # The two depths of look-ahead: the next word's first letter, and all of it.
        seen_letter, seen_word = bool(upcoming or following["after"] or final), bool(following["after"] or final)
        goes_on = upcoming[:1].islower() or upcoming[:1].isdigit()
        by_case = not goes_on if seen_letter else None
        # For a stop that nearly always ends its sentence, and so does not wait beyond the end of its line.
        by_letter = True if rest[0] == "\n" else not upcoming[:1].islower() if seen_letter else None
        if rest.startswith(" ."):
            by_letter = False

        if self._lexicon:
            tails = self._lexicon.continuations(before + stops)
            ahead = (closers + rest).replace("\n", " ").lower()
            if any(tail and ahead.startswith(tail) for tail in tails):
                return False
            if not final and any(tail.startswith(ahead) for tail in tails):
                return None
            if "" in tails and not by_case:
                return by_case
        if stops[-1] in _FIRM_STOPS:
            return True
        if stops == "." and rest[0] == " " and self._list.is_marker(before):
            return False
        if stops == "." and rest[0] == " " and self._list.may_be_next(before):  # as the next letter will show
            return by_letter
        if stops in ("...", "…") and before.endswith(("[", "(")):  # words left out of a quotation
            return False
        if stops != ".":
            if stops[-1] in ".…" and not closers and _CASELESS.match(upcoming):  # nothing shows a new sentence
                return False
            if stops[-1] in ".…" or _QUOTES.search(closers):  # "Now?" she asked
                return not upcoming[:1].islower() if seen_letter else None
            return by_letter if _may_go_on(before, stops, closers, word, previous) else True
        if not word and before.endswith(("N°", "n°")):
            return by_case
        if not word and closers and _may_go_on(before, stops, closers, word, previous):
            return by_letter
        if not word:
            spaced_dots = before.endswith(" ") and has_speech(before)
            if spaced_dots and regex.search(r"\w \. \. $", before) and upcoming[:1] == "I" and self._language == "en":
                return upcoming != "I" if seen_word else None  # its capital shows nothing
            return by_case if spaced_dots and not following[0].startswith(" .") else not spaced_dots
        if self._language in DOTTED_NUMBERS and _ROMAN.fullmatch(word):  # Ludwig XIV. baute, der II. Weltkrieg
            if self._language == "de" and previous.lower() in GERMAN_ARTICLES:
                return upcoming in self._words.openers if seen_word else None
            if len(word) > 1:
                return word != before and by_case
        if word.replace(".", "").isdigit():
            if self._language not in DOTTED_NUMBERS or (self._language == "de" and len(word.split(".")[-1]) > 3):
                return True
            if self._language != "de":
                return by_case
            if previous.lower() in GERMAN_ARTICLES:
                return upcoming in self._words.openers if seen_word else None
            return not goes_on and not regex.fullmatch(GERMAN_COUNTED, upcoming) if seen_word else None
        if word in _NEVER_LAST:
            return False
        if word in self._words.numbering:
            if word == before == "No" and rest[0] == "\n":
                return True
            return by_case
        if word.lower() in ("a.m", "p.m"):
            if regex.fullmatch(_ONLY_A_TIME, before):
                return False
            return not goes_on and not _AFTER_TIME.fullmatch(upcoming) if seen_word else None
        if word.lower() in self._words.measures and previous[-1:].isnumeric():  # 2 Tbsp. Dijon mustard
            return upcoming in self._words.openers if seen_word else None
        is_trailing = word.lower() in self._words.trailing or (self._language == "de" and word.endswith("str"))
        if is_trailing and word not in self._words.leading:
            return by_case
        if word == "I" and previous.islower():
            return True
        if word in self._words.leading or _DOTTED.fullmatch(word) or (len(word) == 1 and word.isupper()):
            if _QUOTES.search(closers) or (len(word) == 1 and (previous.isdigit() or before[-2:-1] == "°")):
                return by_case
            return upcoming in self._words.openers and following["after"] != "." if seen_word else None
        if len(word) == 1 and word.islower():
            return by_case
        return by_letter if _NO_VOWEL.fullmatch(word) or _may_go_on(before, stops, closers, word, previous) else True
