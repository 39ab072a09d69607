"""`speech edit`."""

import re
from typing import Any

import click

import mlx_engines
from mlx_engines.cli.common import license_flag, quantize_flag, running_flags
from mlx_engines.cli.recordings import audio_output_flags, source_of, write_result

_SECONDS = r"\s*(\d+\.?\d*|\.\d+)\s*"
_SPAN = re.compile(f"{_SECONDS}-{_SECONDS}(?:={_SECONDS})?")


def _spans(_context: click.Context, _option: click.Parameter, given: tuple[str, ...]) -> list[list[float]]:
    spans = []
    for text in given:
        if not (match := _SPAN.fullmatch(text)):
            raise click.BadParameter(f"{text!r:.40} is not START-END or START-END=LENGTH in seconds, as in 1.4-2.5.")
        spans.append([float(time) for time in match.groups() if time is not None])
    return spans


@click.command()
@click.argument("recording")
@click.argument("text")
@click.option(
    "--span",
    "spans",
    metavar="START-END[=LENGTH]",
    multiple=True,
    required=True,
    callback=_spans,
    help="The seconds to speak anew, and how long the new words take; repeatable.  [default length: as before]",
)
@audio_output_flags
@click.option("--engine", help="One that edits.  [default: the model's, else f5-tts]")
@click.option("--model", help="A catalog name, a bundle folder or an upstream checkpoint.")
@quantize_flag
@license_flag
@click.option("--language", help="A tag such as en or zh.")
@click.option("--lexicon", metavar="FILE", help="Lines of `word = respelling` or `word = /phonemes/`.")
@click.option("--no-normalize", "normalize", flag_value=False, default=None, help="Take the text as it is.")
@click.option("--seed", type=int, help="Makes the audio repeatable on one device.")
@click.option("--steps", type=int, help="Steps of the flow.  [default: 32]")
@click.option("--guidance", type=float, help="0 is off.  [default: 2]")
@click.option("--sway", type=float, help="Below 0, more steps are taken near the noise.  [default: -1]")
@running_flags
def edit(recording: str, text: str, spans: list[list[float]], output: str, format: str | None, **options: Any) -> None:
    """Replace words in RECORDING, in its own voice; - is stdin. TEXT is all that the result says."""
    for_load = ("engine", "model", "quantize", "language", "device", "packed", "dtype", "accept_license")
    loading = {name: options.pop(name) for name in for_load}
    if loading["engine"] is None and loading["model"] is None:
        loading["engine"] = "f5-tts"
    source = source_of(recording)
    write_result(
        lambda: mlx_engines.load(**loading).edit(source, text, spans, **options),
        output,
        format,
        inputs=[recording, loading["model"], options["lexicon"]],
    )
