"""The flags that limit a subtitle's lines and seconds."""

import functools
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import click

import mlx_engines


def cue_flags(command: Callable[..., None]) -> Callable[..., None]:
    """The command gets them as one argument, `cue_limits`."""

    @click.option(
        "--broadcast", is_flag=True, help="Cut subtitles at word times, to two lines of 42 characters and 7 s."
    )
    @click.option("--cue-line-length", type=int, metavar="N", help="At most this many characters in a subtitle's line.")
    @click.option("--cue-lines", type=int, metavar="N", help="At most this many lines in a subtitle.")
    @click.option("--cue-seconds", type=float, metavar="S", help="Show a subtitle for at most this long.")
    @functools.wraps(command)
    def with_limits(broadcast: bool, **options: Any) -> None:
        flags = {name: options.pop(f"cue_{name}") for name in ("line_length", "lines", "seconds")}
        given, limits = {name: value for name, value in flags.items() if value is not None}, None
        if broadcast or given:
            limits = replace(mlx_engines.CueLimits.broadcast() if broadcast else mlx_engines.CueLimits(), **given)
        command(cue_limits=limits, **options)

    return with_limits
