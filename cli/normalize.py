"""`speech normalize`."""

import os
from typing import Any

import click

import mlx_engines
from mlx_engines.cli.common import json_flag, print_json
from mlx_engines.cli.speak import _text_of


@click.command()
@click.argument("text", required=False)
@click.option("-f", "--file", metavar="FILE", help="Read the text from a file; - is stdin.")
@click.option("--encoding", metavar="NAME", help="Of the file or stdin, such as cp1250.  [default: detected]")
@click.option("--language", help="A tag such as en or pt-BR.  [default: en]")
@click.option("--lexicon", metavar="FILE", help="Lines of `word = respelling` or `word = /phonemes/`.")
@click.option(
    "--code-blocks", type=click.Choice(["read", "skip", "announce"]), help="What to do with them.  [default: read]"
)
@json_flag
def normalize(text: str | None, file: str | None, encoding: str | None, as_json: bool, **options: Any) -> None:
    """Show the words that TEXT is read as, a segment a line."""
    source = _text_of(text, file, encoding)
    segments = mlx_engines.normalize_text(
        mlx_engines.read_text(source) if isinstance(source, os.PathLike) else source, **options
    )
    if as_json:
        print_json(segments)
    else:
        for segment in segments:
            click.echo(segment)
