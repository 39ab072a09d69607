"""The flags that say where text comes from."""

import os
import sys
from collections.abc import Iterable
from io import BytesIO
from typing import Any

import click

import mlx_engines
from mlx_engines.cli.common import flags

text_flags = flags(
    click.argument("text", required=False),
    click.option("-f", "--file", metavar="FILE", help="Read a text file or a document; - is stdin."),
    click.option("--encoding", metavar="NAME", help="Of the file or stdin, such as cp1250.  [default: detected]"),
    click.option(
        "--input-format",
        metavar="FORMAT",
        help="text, markdown, html, epub, docx, pdf, srt or vtt.  [default: by extension]",
    ),
    click.option("--chapters", metavar="NUMBERS", help="Only these, such as 2-5,8; see `speech chapters`."),
)


def take_source(options: dict[str, Any]) -> str | Iterable[str] | os.PathLike[str]:
    """Removes TEXT, -f and --encoding from a command's options, and gives the text or the path that they mean."""
    text: str | None = options.pop("text")
    file, encoding = options.pop("file"), options.pop("encoding")
    is_document = options["chapters"] is not None or options["input_format"] not in (None, "text", "markdown")
    if text is not None and file is not None:
        raise click.UsageError("Give TEXT or -f, not both.")
    if text is not None and text != "-":
        if is_document:
            raise click.UsageError("--input-format and --chapters go with -f or stdin.")
        if not text.strip():
            raise mlx_engines.InputError("there is nothing to speak: the text is empty")
        if any("\udc80" <= char <= "\udcff" for char in text):  # the shell's bytes were not UTF-8
            return mlx_engines.read_text(BytesIO(os.fsencode(text)), encoding=encoding)
        if encoding is not None:
            raise click.UsageError("--encoding goes with -f or stdin.")
        return text
    if file is not None and file != "-":
        return mlx_engines.TextFile(file, encoding)
    if sys.stdin is None or (text is None and file is None and sys.stdin.isatty()):
        raise click.UsageError("Give TEXT, -f FILE, or text on stdin.")
    if is_document:
        return mlx_engines.TextFile("/dev/stdin", encoding)
    return mlx_engines.read_text(sys.stdin.buffer, encoding=encoding)  # type: ignore[arg-type]


def take_text(options: dict[str, Any]) -> Any:
    """Removes all of `text_flags` from a command's options, and gives the text, with a file read as a document."""
    source = take_source(options)
    format, chapters = options.pop("input_format"), options.pop("chapters")
    if not isinstance(source, os.PathLike):
        return source
    document = mlx_engines.read_document(source, format=format)
    return document if chapters is None else document.select(chapters)
