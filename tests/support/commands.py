"""Running `speech`, in this process for speed or in its own where that matters."""

import io
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from unittest import mock

from mlx_engines.cli.main import run

SPEECH = [sys.executable, "-c", "from mlx_engines.cli.main import main; main()"]


@dataclass
class Result:
    status: int
    data: bytes
    stderr: str

    @property
    def stdout(self):
        assert self.status == 0, self.stderr
        return self.data.decode()

    def assert_refused(self, *words):
        """One line that holds each of the words, a failing status and no data."""
        assert self.status != 0
        assert self.data == b""
        assert len(self.stderr.splitlines()) == 1, self.stderr
        assert self.stderr.startswith("speech: error: ")
        for word in words:
            assert str(word) in self.stderr


def speech(*arguments, stdin=b""):
    out, err = io.TextIOWrapper(io.BytesIO(), encoding="utf-8"), io.StringIO()
    with (
        redirect_stdout(out),
        redirect_stderr(err),
        mock.patch.object(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin))),
    ):
        status = run([str(argument) for argument in arguments])
    out.flush()
    return Result(status, out.buffer.getvalue(), err.getvalue())


def speech_process(*arguments, stdin=b"", **popen):
    done = subprocess.run([*SPEECH, *map(str, arguments)], input=stdin, capture_output=True, timeout=300, **popen)
    return Result(done.returncode, done.stdout, done.stderr.decode())
