"""A word among its neighbours."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple

from mlx_engines.g2p.languages.heteronyms.words import Entry


class Token(NamedTuple):
    word: str  # in lower case
    kind: str  # from `class_of`
    is_capitalised: bool = False


STOP = Token(".", "stop")


@dataclass(frozen=True)
class Context:
    entry: Entry
    token: Token
    left: Sequence[Token]  # nearest first
    right: Sequence[Token]

    @cached_property
    def clause(self) -> list[Token]:
        """What comes before it in its clause, nearest first, less adverbs."""
        own = takewhile(lambda token: token.kind not in ("stop", "comma", "clause"), self.left)
        return [token for token in own if token.kind != "adverb"]

    def before(self, distance: int = 1) -> Token:
        """Adverbs do not count."""
        kept = [token for token in self.left if token.kind != "adverb"]
        return kept[distance - 1] if distance <= len(kept) else STOP

    def after(self, distance: int = 1) -> Token:
        return self.right[distance - 1] if distance <= len(self.right) else STOP

    @property
    def is_name(self) -> bool:
        return self.token.is_capitalised and bool(self.left) and self.left[0].kind != "stop"

    @cached_property
    def text(self) -> str:
        """For patterns: words and marks with a space around each, and _ for the word itself."""
        words = [*(token.word for token in reversed(self.left)), "_", *(token.word for token in self.right)]
        return f" . {' '.join(words)} . "
