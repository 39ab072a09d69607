"""`speech speak` and `speech phonemize`."""

import os
import sys
from collections.abc import Iterable
from contextlib import closing, suppress
from io import BytesIO
from pathlib import Path
from typing import Any

import click

import mlx_engines
from mlx_engines.cli.common import flags, json_flag, model_flags, print_json, running_flags
from mlx_engines.cli.cue_flags import cue_flags
from mlx_engines.cli.progress import ProgressLine, clock

_text_flags = flags(
    click.argument("text", required=False),
    click.option("-f", "--file", metavar="FILE", help="Read the text from a file; - is stdin."),
    click.option("--encoding", metavar="NAME", help="Of the file or stdin, such as cp1250.  [default: detected]"),
    model_flags,
    click.option("--language", help="A tag such as en or pt-BR. Without --model, it also picks the model."),
    click.option("--lexicon", metavar="FILE", help="Lines of `word = respelling` or `word = /phonemes/`."),
    click.option(
        "--code-blocks", type=click.Choice(["read", "skip", "announce"]), help="Fenced code.  [default: read]"
    ),
    click.option("--prephonemized", is_flag=True, default=None, help="The text is the model's own phonemes."),
    click.option("--no-normalize", "normalize", flag_value=False, default=None, help="Take the text as it is."),
)

# Arguments of the Python call that are no options of an engine.
_NOT_SETTABLE = (
    "",
    "tts",
    "text",
    "output",
    "play",
    "check",
    "progress",
    "cancel",
    "transcriber",
    "timings",
    "cue_limits",
)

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
@_text_flags
@click.option("-o", "--output", metavar="FILE", help="Write audio here; - is stdout.  [default: play it]")
@click.option("--format", metavar="FORMAT", help="wav, flac, ogg, opus, mp3 or pcm.  [default: by extension]")
@click.option("--sample-rate", type=int, help="Resample to this rate.  [default: the model's]")
@click.option("--play", is_flag=True, help="Play the audio, as a stream.")
@click.option("--stream", is_flag=True, help="Produce small chunks, so that the first comes early.")
@click.option("--voice", "--speaker", help="A speaker's name or number, or a saved voice.")
@click.option("--list-speakers", is_flag=True, help="List the model's speakers and stop.")
@click.option(
    "--voice-sample", metavar="AUDIO", multiple=True, help="Clone the voice in this clip; some engines take several."
)
@click.option("--voice-text", multiple=True, help="What is said in the clip; once for each.")
@click.option("--instruct", help="Describe the voice, on an engine that can.")
@click.option("--emotion", metavar="WEIGHTS", help="Such as happy=0.6,calm=0.2, on an engine that can.")
@click.option("--emotion-sample", metavar="AUDIO", help="Take the emotion from this clip.")
@click.option("--emotion-text", help="Take the emotion from this description.")
@click.option("--speed", type=float, help="1 is the voice's own pace.")
@click.option("--duration", type=float, metavar="SECONDS", help="Fit the whole text to this, on an engine that can.")
@click.option("--pause", type=float, help="Seconds between sentences.  [default: 0.2]")
@click.option(
    "--join-sentences/--no-join-sentences",
    default=None,
    help="Speak short sentences as one segment.  [default: to a file, if a segment has a high fixed cost]",
)
@click.option("--seed", type=int, help="Makes the audio repeatable on one device.")
@click.option("--temperature", type=float, help="0 is greedy decoding.")
@click.option("--top-k", type=int, help="Sample from this many candidates.")
@click.option("--first-chunk", type=int, help="Frames in each segment's first chunk.")
@click.option("--chunk", type=int, help="Frames in each later chunk.")
@click.option("--batch-size", type=int, help="Segments generated at once.  [default: 8 to a file on a GPU, else 1]")
@click.option("--set", "extras", multiple=True, metavar="KEY=VALUE", help="An engine's own option; repeatable.")
@click.option("--subtitles", metavar="FILE", help="Write the text with its times, as .srt or .vtt.")
@cue_flags
@click.option("--timings", metavar="FILE", help="Write each word with its times, as JSON.")
@click.option("--resume", is_flag=True, help="Go on with a narration of -f to -o that was cut short.")
@click.option("--check", is_flag=True, help="Have Whisper listen to each segment, and retry the bad ones.")
@click.option("--whisper", metavar="MODEL", help="The model that --check listens with.")
@click.option("--progress/--no-progress", default=None, help="Show the time left.  [default: on a terminal]")
@running_flags
@_swift_flags
@json_flag
def speak(
    text: str | None,
    file: str | None,
    encoding: str | None,
    output: str | None,
    play: bool,
    check: bool,
    whisper: str | None,
    progress: bool | None,
    list_speakers: bool,
    extras: tuple[str, ...],
    as_json: bool,
    **options: Any,
) -> None:
    """Speak TEXT, a file or stdin."""
    options = {name: None if value == () else value for name, value in options.items()}
    _take_swift_flags(options)
    for_load = ("engine", "model", "quantize", "language", "device", "packed", "dtype", "accept_license")
    loading = {name: options.pop(name) for name in for_load}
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
    _add_extras(options, extras)
    target = sys.stdout.buffer if output == "-" else output
    # `narrate` checks its own inputs, but never sees the model's file.
    for written in filter(None, (output, options["subtitles"], options["timings"])):
        with suppress(OSError, TypeError, ValueError):
            if Path(loading["model"]).expanduser().samefile(written):
                raise click.UsageError(f"Writing {written} would overwrite the model; choose another name.")
    shown = progress or (progress is None and sys.stderr.isatty())
    with closing(ProgressLine(asked=bool(progress))) as line:
        report = mlx_engines.narrate(
            lambda: mlx_engines.load(**loading),
            _text_of(text, file, encoding),
            target,
            play=play or output is None,
            check=whisper or check,
            progress=line if shown else None,
            **options,
        )
    if check:
        click.echo(
            f"Checked {report.segments} segments: {report.retried} retried, {len(report.bad)} still bad.", err=True
        )
        for bad in report.bad:
            click.echo(f"{clock(bad.start)}  {bad.text!r} was heard as {bad.heard!r}", err=True)


@click.command()
@_text_flags
@click.option("--ids", is_flag=True, help="Print one JSON list: the ids that the model receives.")
@json_flag
def phonemize(
    text: str | None, file: str | None, encoding: str | None, ids: bool, as_json: bool, **options: Any
) -> None:
    """Show the phonemes of TEXT, a segment a line."""
    source = _text_of(text, file, encoding)
    segments = mlx_engines.phonemize(
        mlx_engines.read_text(source) if isinstance(source, os.PathLike) else source, **options
    )
    if ids:
        print_json([token for segment in segments for token in segment.ids])
    elif as_json:
        print_json([{"phonemes": segment.phonemes, "ids": segment.ids} for segment in segments])
    else:
        click.echo("\n".join(segment.phonemes for segment in segments))


def _text_of(text: str | None, file: str | None, encoding: str | None) -> str | Iterable[str] | os.PathLike[str]:
    if text is not None and file is not None:
        raise click.UsageError("Give TEXT or -f, not both.")
    if text is not None and text != "-":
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
    return mlx_engines.read_text(sys.stdin.buffer, encoding=encoding)  # type: ignore[arg-type]


def _take_swift_flags(options: dict[str, Any]) -> None:
    for theirs, ours in _SWIFT_NAMES.items():
        if (value := options.pop(f"magpie_{theirs}")) is not None:
            _set_once(options, ours, value)
            if options["engine"] is None and options["model"] is None:
                options["engine"] = "magpie"


def _add_extras(options: dict[str, Any], extras: Iterable[str]) -> None:
    for extra in extras:
        key, equals, value = extra.partition("=")
        key = key.strip().replace("-", "_")
        if not equals or key in _NOT_SETTABLE:
            raise click.UsageError(f"--set takes KEY=VALUE with a key from `speech engines`, not {extra!r}.")
        _set_once(options, key, value)


def _set_once(options: dict[str, Any], key: str, value: object) -> None:
    if options.get(key) is not None:
        raise click.UsageError(f"{key} is given twice.")
    options[key] = value
