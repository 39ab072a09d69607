"""Text that remembers where each of its characters stood in the input."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from mlx_engines.g2p.types import Span

Char = tuple[str, Span]  # one that the front end inserted has an empty span

_RUN = re.compile(r"(\S+)(\s?)")


@dataclass(frozen=True, slots=True)
class Located:
    text: str
    spans: Sequence[Span]  # one for each character, in order

    def __getitem__(self, index: slice) -> "Located":
        return Located(self.text[index], self.spans[index])

    @staticmethod
    def join(pieces: Iterable["Located"]) -> "Located":
        pieces = list(pieces)
        return Located("".join(piece.text for piece in pieces), [span for piece in pieces for span in piece.spans])

    @staticmethod
    def standing_for(text: str, span: Span) -> "Located":
        """Only the first character gets `span`, so that spans never overlap wherever `text` is cut."""
        return Located(text, [(span[1], span[1]) if index else span for index in range(len(text))])

    def chars(self) -> list[Char]:
        return list(zip(self.text, self.spans, strict=True))

    def fold_spaces(self) -> "Located":
        """Like `" ".join(text.split())`."""
        text = " ".join(self.text.split())
        if len(text) == len(self.text):
            return Located(text, self.spans)
        kept = [span for run in _RUN.finditer(self.text) for span in self.spans[run.start() : run.end()]]
        return Located(text, kept[: len(text)])

    def locate(self, start: int, end: int) -> Span:
        """Where `text[start:end]` came from, less outer spaces and inserted characters. Empty if that is all of it."""
        real = [i for i in range(start, end) if self.text[i] != " " and self.spans[i][0] < self.spans[i][1]]
        if real:
            return self.spans[real[0]][0], self.spans[real[-1]][1]
        at = self.spans[start - 1][1] if start else self.spans[0][0]
        return at, at
