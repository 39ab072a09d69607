"""`speech batch`."""

import sys
from contextlib import closing
from dataclasses import asdict
from typing import Any

import click

import mlx_engines
from mlx_engines.cli.common import json_flag, print_json
from mlx_engines.cli.progress import ProgressLine
from mlx_engines.cli.speech_flags import speech_flags, take_loading


@click.command()
@click.argument("table", metavar="FILE")
@click.option("-o", "--output", "folder", metavar="DIR", required=True, help="The folder for the files.")
@click.option("--format", metavar="FORMAT", default="wav", help="For names that do not end in one.  [default: wav]")
@click.option("--encoding", metavar="NAME", help="Of the file, such as cp1250.  [default: detected]")
@click.option("--overwrite", is_flag=True, help="Speak the finished rows too.")
@speech_flags
@click.option("--progress/--no-progress", default=None, help="Show the time left.  [default: on a terminal]")
@json_flag
def batch(progress: bool | None, as_json: bool, **options: Any) -> None:
    """Speak each row of a CSV or JSON Lines FILE to a file of its own.

    It has a column `text`, and may have `name`, `voice`, `language` and any option's. Finished rows are skipped.
    """
    loading, table = take_loading(options), options["table"]
    shown = progress or (progress is None and sys.stderr.isatty())
    with closing(ProgressLine(asked=bool(progress))) as line:
        report = mlx_engines.speak_batch(
            lambda: mlx_engines.load(**loading), progress=line if shown else None, **options
        )
    for row in report.bad:
        click.echo(f"{table}:{row.line}: {row.reason}", err=True)
    if as_json:
        print_json(asdict(report))
    else:
        click.echo(
            f"{len(report.written)} written, {len(report.skipped)} finished before, {len(report.bad)} bad.", err=True
        )
    if report.bad:
        raise click.exceptions.Exit(1)
