"""Remembering that a file matched its hash, so that gigabytes of unchanged weights are not hashed at every load.

Any write changes a file's ctime, which no program can set back. A decaying disk does not; `speech verify` finds that.
"""

import os
import time
from contextlib import suppress

from mlx_engines.bundles.home import home

_SETTLED_NS = 3 * 10**9  # within a clock tick, which is 2 s on some file systems, a write leaves the times as they are


class Stamp:
    """A file's identity and times, taken before it is hashed."""

    def __init__(self, status: os.stat_result, sha256: str) -> None:
        self._path = home("hashed") / f"{status.st_dev}-{status.st_ino}"
        self._content = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {sha256}".encode()
        self._is_settled = time.time_ns() - max(status.st_mtime_ns, status.st_ctime_ns) > _SETTLED_NS

    def is_known(self) -> bool:
        with suppress(OSError):
            return self._path.read_bytes() == self._content
        return False

    def remember(self) -> None:
        if self._is_settled:
            with suppress(OSError):  # a cache that cannot be written costs time only
                self._path.parent.mkdir(parents=True, exist_ok=True)
                self._path.write_bytes(self._content)
