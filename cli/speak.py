"""`speech speak` and `speech phonemize`."""

import sys
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import click

import mlx_engines
from mlx_engines.cli.common import flags, json_flag, print_json
from mlx_engines.cli.cue_flags import cue_flags
from mlx_engines.cli.progress import ProgressLine, clock
from mlx_engines.cli.speech_flags import reading_flags, set_once, speech_flags, take_loading
from mlx_engines.cli.text_flags import take_source, take_text, text_flags

# What users of the Swift port of Magpie type, and what we call it.
_SWIFT_NAMES = {
    "speaker": "voice",
    "variant": "quantize",
    "temperature": "temperature",
    "top_k": "top_k",
    "max_frames": "max_frames",
    "min_frames": "min_frames",
    "prephonemized": "prephonemized",
}
_swift_flags = flags(
    *(
        click.option(f"--magpie-{name.replace('_', '-')}", hidden=True, default=None, is_flag=name == "prephonemized")
        for name in _SWIFT_NAMES
    )
)


@click.command()
@text_flags
@click.option("-o", "--output", metavar="FILE", help="Write audio here; - is stdout.  [default: play it]")
@click.option(
    "--format", metavar="FORMAT", help="wav, flac, ogg, opus, mp3, pcm, aac, m4a or m4b.  [default: by extension]"
)
@click.option("--play", is_flag=True, help="Play the audio, as a stream.")
@click.option("--stream", is_flag=True, help="Produce small chunks, so that the first comes early.")
@speech_flags
@click.option("--list-speakers", is_flag=True, help="List the model's speakers and stop.")
@click.option("--split-chapters", is_flag=True, help="-o is a folder, with a file for each chapter: mp3, or --format.")
@click.option("--title", help="For the file's tags.  [default: the document's]")
@click.option("--author", help="For the file's tags.  [default: the document's]")
@click.option("--cover", metavar="IMAGE", help="A JPEG or PNG, for m4b, m4a or mp3.  [default: the document's]")
@click.option("--keep-segments", metavar="DIR", help="Keep segments here, so that a later run speaks only changes.")
@click.option("--prune-segments", is_flag=True, help="Then delete the kept segments that this run did not use.")
@click.option("--max-speed", type=float, help="How much faster a subtitle may be spoken to fit.  [default: 1.5]")
@click.option("--subtitles", metavar="FILE", help="Write the text with its times, as .srt or .vtt.")
@cue_flags
@click.option("--timings", metavar="FILE", help="Write each word with its times, as JSON.")
@click.option("--resume", is_flag=True, help="Go on with a narration of -f to -o that was cut short.")
@click.option("--check", is_flag=True, help="Have Whisper listen to each segment, and retry the bad ones.")
@click.option("--whisper", metavar="MODEL", help="The model that --check listens with.")
@click.option("--progress/--no-progress", default=None, help="Show the time left.  [default: on a terminal]")
@_swift_flags
@json_flag
def speak(
    output: str | None,
    play: bool,
    check: bool,
    whisper: str | None,
    progress: bool | None,
    list_speakers: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Speak TEXT, a file or stdin."""
    _take_swift_flags(options)
    loading = take_loading(options)
    if list_speakers:
        voices = mlx_engines.load(**loading).voices
        print_json(voices) if as_json else click.echo("\n".join(voices))
        return
    if as_json:
        raise click.UsageError("--json goes with --list-speakers.")
    if output is None and options["format"] is not None:
        raise click.UsageError("--format goes with -o.")
    if output == "-" and sys.stdout.isatty():
        raise click.UsageError("-o - would write audio to the terminal; pipe it, or name a file.")
    if whisper is not None and not check:
        raise click.UsageError("--whisper goes with --check.")
    if output in (None, "-") and options["split_chapters"]:
        raise click.UsageError("--split-chapters goes with -o DIR.")
    if output is None and any(options[name] for name in ("title", "author", "cover")):
        raise click.UsageError("--title, --author and --cover go with -o.")
    source = take_source(options)
    target = sys.stdout.buffer if output == "-" else output
    # `narrate` checks its own inputs, but never sees the model's file.
    for written in filter(None, (output, options["subtitles"], options["timings"])):
        with suppress(OSError, TypeError, ValueError):
            if Path(loading["model"]).expanduser().samefile(written):
                raise click.UsageError(f"Writing {written} would overwrite the model; choose another name.")
    shown = progress or (progress is None and sys.stderr.isatty())
    with closing(ProgressLine(asked=bool(progress))) as line:
        report = mlx_engines.narrate(
            loading,
            source,
            target,
            play=play or output is None,
            check=whisper or check,
            progress=line if shown else None,
            **options,
        )
    if options["keep_segments"] is not None:
        click.echo(f"Spoke {report.segments - report.resumed} of {report.segments} segments.", err=True)
    if check:
        click.echo(
            f"Checked {report.segments} segments: {report.retried} retried, {len(report.bad)} still bad.", err=True
        )
        for bad in report.bad:
            click.echo(f"{clock(bad.start)}  {bad.text!r} was heard as {bad.heard!r}", err=True)


@click.command()
@text_flags
@reading_flags
@click.option("--ids", is_flag=True, help="Print one JSON list: the ids that the model receives.")
@json_flag
def phonemize(ids: bool, as_json: bool, **options: Any) -> None:
    """Show the phonemes of TEXT, a segment a line."""
    text = take_text(options)
    segments = mlx_engines.phonemize(text, **options)
    if ids:
        print_json([token for segment in segments for token in segment.ids])
    elif as_json:
        print_json([{"phonemes": segment.phonemes, "ids": segment.ids} for segment in segments])
    else:
        click.echo("\n".join(segment.phonemes for segment in segments))


def _take_swift_flags(options: dict[str, Any]) -> None:
    for theirs, ours in _SWIFT_NAMES.items():
        if (value := options.pop(f"magpie_{theirs}")) is not None:
            set_once(options, ours, value)
            if options["engine"] is None and options["model"] is None:
                options["engine"] = "magpie"
