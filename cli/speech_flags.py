"""The flags that say how text is spoken, whichever command speaks it."""

from collections.abc import Iterable
from typing import Any

import click

from mlx_engines.cli.common import flags, model_flags, running_flags

reading_flags = flags(
    model_flags,
    click.option("--language", help="A tag such as en or pt-BR. Without --model, it also picks the model."),
    click.option("--lexicon", metavar="FILE", help="Lines of `word = respelling` or `word = /phonemes/`."),
    click.option(
        "--code-blocks", type=click.Choice(["read", "skip", "announce"]), help="Fenced code.  [default: read]"
    ),
    click.option("--prephonemized", is_flag=True, default=None, help="The text is the model's own phonemes."),
    click.option("--no-normalize", "normalize", flag_value=False, default=None, help="Take the text as it is."),
)

speech_flags = flags(
    reading_flags,
    click.option("--sample-rate", type=int, help="Resample to this rate.  [default: the model's]"),
    click.option("--voice", "--speaker", help="A speaker's name or number, or a saved voice."),
    click.option("--cast", metavar="FILE", help="A file that gives names a model, a voice and options."),
    click.option(
        "--voice-sample",
        metavar="AUDIO",
        multiple=True,
        help="Clone the voice in this clip; some engines take several.",
    ),
    click.option("--voice-text", multiple=True, help="What is said in the clip; once for each."),
    click.option("--instruct", help="Describe the voice, on an engine that can."),
    click.option("--emotion", metavar="WEIGHTS", help="Such as happy=0.6,calm=0.2, on an engine that can."),
    click.option("--emotion-sample", metavar="AUDIO", help="Take the emotion from this clip."),
    click.option("--emotion-text", help="Take the emotion from this description."),
    click.option("--speed", type=float, help="1 is the voice's own pace."),
    click.option(
        "--duration", type=float, metavar="SECONDS", help="Fit the whole text to this, on an engine that can."
    ),
    click.option("--pause", type=float, help="Seconds between sentences.  [default: 0.2]"),
    click.option(
        "--join-sentences/--no-join-sentences",
        default=None,
        help="Speak short sentences as one segment.  [default: to a file, if a segment has a high fixed cost]",
    ),
    click.option(
        "--loudness", type=float, metavar="LUFS", help="Bring every voice to this, such as -18, without clipping."
    ),
    click.option("--seed", type=int, help="Makes the audio repeatable on one device."),
    click.option("--temperature", type=float, help="0 is greedy decoding."),
    click.option("--top-k", type=int, help="Sample from this many candidates."),
    click.option("--first-chunk", type=int, help="Frames in each segment's first chunk."),
    click.option("--chunk", type=int, help="Frames in each later chunk."),
    click.option("--batch-size", type=int, help="Segments generated at once.  [default: 8 to a file on a GPU, else 1]"),
    click.option("--set", "extras", multiple=True, metavar="KEY=VALUE", help="An engine's own option; repeatable."),
    running_flags,
)

_FOR_LOAD = ("engine", "model", "quantize", "language", "device", "packed", "dtype", "accept_license")
# Arguments of the Python call that are no options of an engine.
_NOT_SETTABLE = (
    "",
    "tts",
    "text",
    "file",
    "encoding",
    "output",
    "play",
    "check",
    "progress",
    "cancel",
    "transcriber",
    "timings",
    "cue_limits",
)


def take_loading(options: dict[str, Any]) -> dict[str, Any]:
    """Removes and returns the arguments of `load`. What is left of `speech_flags` is then as `narrate` takes it."""
    loading = {name: options.pop(name) for name in _FOR_LOAD}
    extras = options.pop("extras")
    options.update({name: None for name, value in options.items() if value == ()})
    _add_extras(options, extras)
    return loading


def _add_extras(options: dict[str, Any], extras: Iterable[str]) -> None:
    for extra in extras:
        key, equals, value = extra.partition("=")
        key = key.strip().replace("-", "_")
        if not equals or key in _NOT_SETTABLE:
            raise click.UsageError(f"--set takes KEY=VALUE with a key from `speech engines`, not {extra!r}.")
        set_once(options, key, value)


def set_once(options: dict[str, Any], key: str, value: object) -> None:
    if options.get(key) is not None:
        raise click.UsageError(f"{key} is given twice.")
    options[key] = value
