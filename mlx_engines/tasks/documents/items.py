"""What a format's reader takes and yields."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import IO

from mlx_engines.g2p.text.textfile import decode_stream
from mlx_engines.g2p.types import Block
from mlx_engines.tasks.documents.document import Cover, SubtitleCue


@dataclass(frozen=True)
class Start:
    """Where a chapter starts. With a level, from 1, it is a heading that may turn out to start only a section."""

    title: str
    level: int = 0


Item = Start | Block | str


@dataclass
class Metadata:
    title: str | None = None
    author: str | None = None
    language: str | None = None
    cover: Cover | None = None
    cues: tuple[SubtitleCue, ...] = ()


@dataclass(frozen=True)
class Source:
    """An open file that can seek. Its reader fills in `metadata` as it goes."""

    name: str
    file: IO[bytes]
    encoding: str | None = None
    metadata: Metadata = field(default_factory=Metadata)

    def blocks(self) -> Iterator[bytes]:
        self.file.seek(0)
        return iter(partial(self.file.read, 1 << 16), b"")

    def decoded(self) -> Iterator[str]:
        return decode_stream(self.blocks(), self.name, self.encoding)


def text_of(item: Item) -> str:
    return item.text if isinstance(item, Block) else item if isinstance(item, str) else ""


def row(cells: Iterable[str]) -> str:
    """A table's row as one paragraph."""
    texts = [text for cell in cells if (text := " ".join(cell.split()))]
    return " ".join([*(text if text[-1] in ".,;:!?" else f"{text}," for text in texts[:-1]), *texts[-1:]])
