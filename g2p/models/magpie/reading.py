"""What every language's reader has in common."""

import io
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from mlx_engines.errors import CheckpointError


@dataclass(frozen=True)
class Dropped:
    """Text that a reader found no symbols for."""

    text: str


Read = Callable[[str], bytes]  # a dictionary's bytes, by the reference that the config holds
Reader = Callable[[str], Iterator[str | Dropped]]  # text to symbols, which the vocabulary may still lack

CASES: dict[str, Callable[[str], str]] = {"upper": str.upper, "lower": str.lower, "mixed": str}


def compose(text: str) -> str:
    return unicodedata.normalize("NFC", text).replace("’", "'")


def read_lines(read: Read, reference: str) -> list[str]:
    content = read(reference)
    try:
        # Not str.splitlines, which also breaks at form feeds and the like.
        return [line.removesuffix("\n") for line in io.StringIO(content.decode(), newline=None)]
    except UnicodeDecodeError:
        raise damaged(reference, "it is not UTF-8") from None


def damaged(reference: str, cause: str) -> CheckpointError:
    return CheckpointError(f"the dictionary {reference!r} is damaged ({cause}); download the checkpoint again")
