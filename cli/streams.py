"""Standard streams that the shell has closed, as with `>&-`."""

import io
import os
import sys

from mlx_engines import OutputError


class _ClosedStdout(io.RawIOBase):
    def writable(self) -> bool:
        return True

    def write(self, data: object) -> int:
        if data:
            raise OutputError("stdout is closed; send it to a file, a pipe or /dev/null")
        return 0


def replace_closed_streams() -> None:
    """Writing to a closed stdout is then an error like any other, and what goes to a closed stderr is dropped."""
    for number, flags in enumerate((os.O_RDONLY, os.O_RDONLY, os.O_WRONLY)):
        try:
            os.fstat(number)
        except OSError:
            # It takes the lowest free number. Otherwise an output file would, and get whatever a library prints.
            os.open(os.devnull, flags)
    if sys.stdout is None:
        sys.stdout = io.TextIOWrapper(_ClosedStdout(), "utf-8", write_through=True)
    if sys.stderr is None:
        sys.stderr = os.fdopen(2, "w", errors="backslashreplace")
