"""What the commands that turn one recording into another share."""

import os
import stat
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, TextIO

import click

import mlx_engines
from mlx_engines.cli.common import flags

audio_output_flags = flags(
    click.option("-o", "--output", metavar="FILE", required=True, help="Write audio here; - is stdout."),
    click.option(
        "--format", metavar="FORMAT", help="wav, flac, ogg, opus, mp3, pcm, aac, m4a or m4b.  [default: by extension]"
    ),
    click.option("--sample-rate", type=int, help="Resample to this rate.  [default: the model's]"),
)


def source_of(recording: str) -> str | BinaryIO:
    if recording == "-" and (sys.stdin is None or sys.stdin.isatty()):
        raise click.UsageError("Pipe audio to stdin, or name a file.")
    return sys.stdin.buffer if recording == "-" else recording


def write_result(
    make: "Callable[[], mlx_engines.Audio]", output: str, format: str | None, *, inputs: Iterable[str | None]
) -> None:
    """The output is checked before `make` runs. It may not be one of the `inputs`, among which - is stdin."""
    if output == "-" and sys.stdout.isatty():
        raise click.UsageError("-o - would write audio to the terminal; pipe it, or name a file.")
    for name in filter(None, inputs):
        with suppress(OSError, ValueError, RuntimeError):
            read, written = _status(name, sys.stdin), _status(output, sys.stdout)
            if stat.S_ISREG(read.st_mode) and os.path.samestat(read, written):
                raise click.UsageError(f"Writing {output} would overwrite the input {name}; choose another name.")
    with mlx_engines.AudioWriter(sys.stdout.buffer if output == "-" else output, format) as writer:
        writer.write(make())


def _status(name: str, standard: TextIO) -> os.stat_result:
    return os.fstat(standard.fileno()) if name == "-" else Path(name).expanduser().stat()
