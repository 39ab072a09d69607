"""What every language's reader has in common."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from mlx_engines.g2p.models.gpt_sovits.symbols import MARKS

PLAIN_MARKS = str.maketrans("：；，·、。！？", ",,,,,.!?")
_REPEATED_MARKS = re.compile(f"([{re.escape(MARKS)}])[{re.escape(MARKS)}]+")


@dataclass
class Reading:
    """One stretch of text in one language."""

    phones: list[str] = field(default_factory=list)
    unspoken: list[str] = field(default_factory=list)
    characters: list[tuple[str, int]] = field(default_factory=list)  # for BERT: each with its number of phones


Reader = Callable[[str], Reading]


def single_marks(text: str) -> str:
    """A run of marks becomes its first: the model answers such runs with words from its reference clip."""
    return _REPEATED_MARKS.sub(r"\1", text)


def is_layout(character: str) -> bool:
    """Spaces and punctuation, which are not missed when they have no sound."""
    return character.isspace() or (unicodedata.category(character)[0] == "P" and character not in "#%&*@/\\§‰")


def missed(characters: Iterable[str]) -> list[str]:
    return [character for character in characters if not is_layout(character)]
