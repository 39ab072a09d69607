"""A document's text, set aside as it is parsed, so that memory does not grow with the book."""

import json
import threading
import weakref
from collections.abc import Iterator
from contextlib import suppress
from tempfile import SpooledTemporaryFile

from mlx_engines.errors import OutputError
from mlx_engines.g2p.types import Block

_IN_MEMORY = 1 << 20  # bytes


class Spool:
    """Written first, then read from any thread."""

    def __init__(self) -> None:
        self._file = SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115 (it lives as long as its chapters)
        self._lock = threading.Lock()
        self.size = 0
        weakref.finalize(self, self._file.close)

    def add(self, item: Block | str) -> None:
        record = item if isinstance(item, str) else [item.kind, item.text]
        try:
            self.size += self._file.write(json.dumps(record).encode() + b"\n")
            self._file.flush()
        except OSError as error:
            with suppress(OSError):
                self._file.close()
            raise OutputError(f"cannot write a temporary file: {error.strerror}; free some space") from error

    def read(self, start: int, end: int) -> Iterator[Block | str]:
        while start < end:
            with self._lock:
                self._file.seek(start)
                line = self._file.readline()
            start += len(line)
            record = json.loads(line)
            yield record if isinstance(record, str) else Block(*record)
