"""Ordered rewriting rules that remember which characters each replacement stands for."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache

import regex

Match = regex.Match[str]
Reading = Callable[[Match], str | None]  # None declines the match
Need = str | Callable[[str], bool]  # a pattern to search for, or a test

DIGIT = r"\d"
TAKEN = "\ufffc"  # stands in for characters that an earlier rule, or the lexicon, has read


class Rule:
    """`needs` are cheap tests of the text, which save compiling and running most patterns on most sentences.

    By default the text needs a digit.
    """

    def __init__(self, pattern: str, reading: Reading | str, *needs: Need) -> None:
        self.pattern, self.needs = pattern, needs or (DIGIT,)
        self.reading: Reading = (lambda _: reading) if isinstance(reading, str) else reading

    def matches(self, text: str) -> Iterator[Match]:
        return compiled(self.pattern).finditer(text)


def apply(rules: Iterable[Rule], text: str) -> Iterator[tuple[int, int, str]]:
    """The start, end and words of each replacement. None overlap, and an earlier rule goes first."""
    present: dict[Need, bool] = {}
    whole = text
    for rule in rules:
        for need in rule.needs:
            if need not in present:
                present[need] = bool(compiled(need).search(whole)) if isinstance(need, str) else need(whole)
            if not present[need]:
                break
        else:
            for match in rule.matches(text):
                if TAKEN not in match[0] and (words := rule.reading(match)) is not None:
                    start, end = match.span()
                    yield start, end, words
                    text = text[:start] + TAKEN * (end - start) + text[end:]


@cache
def compiled(pattern: str) -> regex.Pattern[str]:
    """`regex` has a cache of its own, but it is slow to consult and too small for several languages."""
    return regex.compile(pattern)


def any_of(words: Iterable[str]) -> str:
    """A pattern for the longest of `words`."""
    escaped = (re.escape(word) for word in sorted(words, key=len, reverse=True))
    return f"(?:{'|'.join(escaped) or '(?!)'})"
