"""`speech normalize`."""

from typing import Any

import click

import mlx_engines
from mlx_engines.cli.common import json_flag, print_json
from mlx_engines.cli.text_flags import take_text, text_flags


@click.command()
@text_flags
@click.option("--language", help="A tag such as en or pt-BR.  [default: en]")
@click.option("--lexicon", metavar="FILE", help="Lines of `word = respelling` or `word = /phonemes/`.")
@click.option("--cast", metavar="FILE", help="A file that gives names a model, a voice and options.")
@click.option(
    "--code-blocks", type=click.Choice(["read", "skip", "announce"]), help="What to do with them.  [default: read]"
)
@json_flag
def normalize(as_json: bool, **options: Any) -> None:
    """Show the words that TEXT is read as, a segment a line."""
    text = take_text(options)
    segments = mlx_engines.normalize_text(text, **options)
    if as_json:
        print_json(segments)
    else:
        for segment in segments:
            click.echo(segment)
