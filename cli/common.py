"""Flags and output that several commands share."""

import json
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import click

F = TypeVar("F", bound=Callable[..., Any])


def flags(*decorators: Callable[[Any], Any]) -> Callable[[F], F]:
    def apply(command: F) -> F:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


PRECISION = click.Choice(["int4", "int8", "fp16", "fp32"])
json_flag = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
license_flag = click.option(
    "--accept-license", is_flag=True, help="Agree to a restricted model's licence; needed once."
)
quantize_flag = click.option(
    "--quantize",
    type=PRECISION,
    help="The weights' precision. Listen before you rely on int4: another port withdrew its 4-bit Qwen3-TTS 1.7B "
    "for rambling.  [default: int8]",
)
model_flags = flags(
    click.option("--engine", help="See `speech engines`.  [default: the model's, else piper]"),
    click.option("--model", help="A catalog name, a bundle folder or an upstream checkpoint."),
    quantize_flag,
    license_flag,
)
device_flag = click.option(
    "--device", type=click.Choice(["gpu", "cpu"]), help="Where MLX runs.  [default: gpu if there is one]"
)
dtype_flag = click.option(
    "--dtype",
    metavar="DTYPE",
    help="Of activations: float32, float16 or bfloat16.  [default: half precision for fp16 on a GPU, else float32]",
)
running_flags = flags(
    device_flag,
    dtype_flag,
    click.option("--packed/--expanded", default=None, help="Quantised weights in memory.  [default: packed on a GPU]"),
)


def print_json(content: object) -> None:
    click.echo(json.dumps(content, ensure_ascii=False, default=str))


def print_table(rows: Iterable[Sequence[str]]) -> None:
    table = list(rows)
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for row in table:
        click.echo("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


def megabytes(size: int) -> str:
    return f"{size / 1e6:.1f} MB"


def listing_group(name: str, help: str, listing: click.Command) -> click.Group:
    """A group of commands that lists when it is given none."""

    @click.group(name, help=help, invoke_without_command=True, commands=[listing])
    @json_flag
    @click.pass_context
    def group(context: click.Context, as_json: bool) -> None:
        if context.invoked_subcommand is None:
            context.invoke(listing, as_json=as_json)
        elif as_json:
            raise click.UsageError("--json goes after `list`.")

    return group
