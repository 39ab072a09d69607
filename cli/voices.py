"""`speech voices`."""

import re
from dataclasses import asdict
from typing import Any

import click

import mlx_engines
from mlx_engines.cli.common import json_flag, license_flag, listing_group, print_json, print_table, quantize_flag


@click.command("list")
@json_flag
def list_(as_json: bool) -> None:
    """List the saved voices."""
    found = mlx_engines.list_voices()
    if as_json:
        print_json([asdict(voice) for voice in found])
    elif found:
        rows = [(v.name, f"{sum(v.seconds):.1f} s", " / ".join(filter(None, v.texts))[:80]) for v in found]
        print_table([("voice", "length", "transcript"), *rows])
    else:
        click.echo("There are no saved voices; add one with `speech voices add NAME CLIP`.", err=True)


voices = listing_group("voices", "Save voices for the engines that clone.", list_)


_replace_flag = click.option("--replace", is_flag=True, help="Overwrite a voice of that name.")
_TIME = r"\s*((?:\d{1,3}:){0,2}(?:\d+\.?\d*|\.\d+))\s*"


def _spans(_context: click.Context, _option: click.Parameter, given: tuple[str, ...]) -> list[list[float]]:
    def seconds(time: str) -> float:
        return sum(float(part) * 60.0**place for place, part in enumerate(reversed(time.split(":"))))

    spans = []
    for text in given:
        if not (match := re.fullmatch(f"{_TIME}[-–]{_TIME}", text)):
            raise click.BadParameter(f"{text!r:.40} is not START-END, as in 75-84.5 or 1:15-1:24.5.")
        spans.append([seconds(time) for time in match.groups()])
    return spans


@voices.command()
@click.argument("name")
@click.argument("clips", metavar="CLIP...", nargs=-1, required=True)
@click.option("--text", multiple=True, help="What is said in the clip; once for each clip.")
@click.option(
    "--span",
    metavar="START-END",
    multiple=True,
    callback=_spans,
    help="The part to take from a long recording, as in 1:15-1:24.5; once for each clip.",
)
@_replace_flag
def add(name: str, clips: tuple[str, ...], **options: Any) -> None:
    """Save CLIP, to be used as --voice NAME."""
    voice = mlx_engines.add_voice(name, clips, **options)
    click.echo(f"Saved {voice.name}: {sum(voice.seconds):.1f} s")


@voices.command()
@click.argument("name")
@click.option("-o", "--output", metavar="FILE", help="Write it here.  [default: NAME.voice.zip]")
def export(name: str, output: str | None) -> None:
    """Write a saved voice to one file."""
    output = output or f"{name}.voice.zip"
    mlx_engines.export_voice(name, output)
    click.echo(f"Wrote {output}", err=True)


@voices.command("import")
@click.argument("file")
@click.option("--name", help="Save it under this name.  [default: its own]")
@_replace_flag
@click.option("--model", help="The Fish Speech model that decodes a .s2voice.  [default: any that is cached]")
@quantize_flag
@license_flag
def import_(file: str, **options: Any) -> None:
    """Save the voice in FILE: one that was exported, or a .s2voice of s2.cpp's."""
    voice = mlx_engines.import_voice(file, **options)
    click.echo(f"Saved {voice.name}: {sum(voice.seconds):.1f} s")


@voices.command()
@click.argument("name")
def remove(name: str) -> None:
    """Delete a saved voice, and all that was derived from it."""
    mlx_engines.remove_voice(name)
    click.echo(f"Removed {name}")
