"""`speech transcribe`."""

import sys
from typing import Any

import click

import mlx_engines
from mlx_engines.cli.common import device_flag, dtype_flag, json_flag, quantize_flag
from mlx_engines.cli.cue_flags import cue_flags


@click.command()
@click.argument("audio")
@click.option("-o", "--output", metavar="FILE", default="-", help="Write here.  [default: stdout]")
@click.option("--format", type=click.Choice(["text", "json", "srt", "vtt"]), help="[default: by extension, else text]")
@click.option(
    "--model",
    help="A catalog name, a bundle folder or an upstream checkpoint.  "
    "[default: whisper-large-v3-turbo on a GPU, else whisper-small]",
)
@quantize_flag
@click.option("--language", help="A tag such as en.  [default: detected in the first speech]")
@click.option(
    "--task", type=click.Choice(["transcribe", "translate"]), default="transcribe", help="translate writes English."
)
@click.option("--prompt", metavar="TEXT", help="Taken for what was said just before: names, spellings, punctuation.")
@click.option("--carry-prompt", is_flag=True, help="Give the prompt to every 30 s, and not only the first.")
@click.option(
    "--temperature",
    type=float,
    multiple=True,
    help="0 is greedy. Repeat it for those to fall back on.  [default: 0, 0.2, 0.4, 0.6, 0.8, 1]",
)
@click.option("--word-timestamps", is_flag=True, help="Give each segment of the JSON its words, with their times.")
@cue_flags
@device_flag
@dtype_flag
@json_flag
def transcribe(audio: str, output: str, format: str | None, as_json: bool, **options: Any) -> None:
    """Write down what is said in AUDIO, with Whisper; - is stdin."""
    if as_json and format not in (None, "json"):
        raise click.UsageError(f"Give --json or --format {format}, not both.")
    if audio == "-" and (sys.stdin is None or sys.stdin.isatty()):
        raise click.UsageError("Pipe audio to stdin, or name a file.")
    options["temperature"] = options["temperature"] or None
    source = sys.stdin.buffer if audio == "-" else audio
    target = sys.stdout.buffer if output == "-" else output
    transcript = mlx_engines.transcribe(source, output=target, format="json" if as_json else format, **options)
    if not transcript.segments:
        click.echo("speech: warning: no speech was heard", err=True)
