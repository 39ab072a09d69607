"""`speech chapters`."""

import sys

import click

import mlx_engines
from mlx_engines.cli.common import json_flag, print_json
from mlx_engines.cli.progress import clock


@click.command()
@click.argument("file")
@click.option(
    "--input-format", metavar="FORMAT", help="epub, html, docx, pdf, markdown or text.  [default: by extension]"
)
@click.option("--encoding", metavar="NAME", help="Of text or HTML, such as cp1250.  [default: detected]")
@json_flag
def chapters(file: str, input_format: str | None, encoding: str | None, as_json: bool) -> None:
    """List the chapters of a book or another document, with how long each will take to say. FILE may be -."""
    book = mlx_engines.read_document(sys.stdin.buffer if file == "-" else file, format=input_format, encoding=encoding)
    about = {"title": book.title, "author": book.author, "language": book.language}
    seconds = sum(chapter.seconds for chapter in book.chapters)
    if as_json:
        rows = [
            {"number": each.number, "title": each.title, "seconds": round(each.seconds, 1)} for each in book.chapters
        ]
        print_json(
            about | {"cover": book.cover and book.cover.media_type, "seconds": round(seconds, 1), "chapters": rows}
        )
        return
    for name, value in about.items():
        if value:
            click.echo(f"{name.title()}: {value}")
    for chapter in book.chapters:
        click.echo(f"{chapter.number:4}  {clock(chapter.seconds):>8}  {chapter.title}")
    click.echo(f"{'':4}  {clock(seconds):>8}  in all, estimated")
