"""`speech convert-voice`."""

from typing import Any

import click

import mlx_engines
from mlx_engines.cli.common import license_flag, quantize_flag, running_flags
from mlx_engines.cli.recordings import audio_output_flags, source_of, write_result


@click.command("convert-voice")
@click.argument("recording")
@click.option("--voice", "--speaker", help="A speaker's name or number, or a saved voice.")
@click.option("--voice-sample", metavar="AUDIO", help="Use the voice in this clip.")
@audio_output_flags
@click.option("--engine", help="One that converts voices.  [default: the model's, else cosyvoice]")
@click.option("--model", help="A catalog name, a bundle folder or an upstream checkpoint.")
@quantize_flag
@license_flag
@click.option("--speed", type=float, help="1 is the recording's own pace.")
@click.option("--seed", type=int, help="Makes the audio repeatable on one device.")
@click.option("--steps", type=int, help="Steps of the flow.  [default: 10]")
@running_flags
def convert_voice(recording: str, output: str, format: str | None, **options: Any) -> None:
    """Say the words of RECORDING in another voice, with their timing; - is stdin."""
    for_load = ("engine", "model", "quantize", "device", "packed", "dtype", "accept_license")
    loading = {name: options.pop(name) for name in for_load}
    if loading["engine"] is None and loading["model"] is None:
        loading["engine"] = "cosyvoice"
    source = source_of(recording)
    write_result(
        lambda: mlx_engines.load(**loading).convert_voice(source, **options),
        output,
        format,
        inputs=[recording, loading["model"], options["voice_sample"]],
    )
