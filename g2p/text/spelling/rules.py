"""Ordered rewriting rules that remember which characters each replacement stands for."""

from collections.abc import Callable, Iterable, Iterator

import regex

Match = regex.Match[str]
Reading = Callable[[Match], str | None]  # None declines the match

TAKEN = "\ufffc"  # stands in for characters that an earlier rule, or the lexicon, has read


class Rule:
    """`needs` is a cheap test of the text, which saves compiling and running most patterns on most sentences."""

    def __init__(self, pattern: str, reading: Reading | str, needs: str = r"\d") -> None:
        self.pattern, self.needs = pattern, needs
        self.reading: Reading = (lambda _: reading) if isinstance(reading, str) else reading
        self._compiled: regex.Pattern[str] | None = None

    def matches(self, text: str) -> Iterator[Match]:
        self._compiled = self._compiled or regex.compile(self.pattern)
        return self._compiled.finditer(text)


def apply(rules: Iterable[Rule], text: str) -> Iterator[tuple[int, int, str]]:
    """The start, end and words of each replacement. None overlap, and an earlier rule goes first."""
    present: dict[str, bool] = {}
    for rule in rules:
        if rule.needs not in present:
            present[rule.needs] = bool(regex.search(rule.needs, text))
        if not present[rule.needs]:
            continue
        for match in rule.matches(text):
            if TAKEN not in match[0] and (words := rule.reading(match)) is not None:
                start, end = match.span()
                yield start, end, words
                text = text[:start] + TAKEN * (end - start) + text[end:]


def any_of(words: Iterable[str]) -> str:
    """A pattern for the longest of `words`."""
    escaped = (regex.escape(word, literal_spaces=True) for word in sorted(words, key=len, reverse=True))
    return f"(?:{'|'.join(escaped) or '(?!)'})"
