"""The table of `speech models`, fitted to a width."""

import textwrap
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import TYPE_CHECKING

from mlx_engines.cli.common import megabytes

if TYPE_CHECKING:
    from mlx_engines import ModelInfo

_HEADINGS = ("model", "langs", "download", "memory", "clones", "licence")
_LEAST_LICENCE = 16  # columns
_NOTE = "~ marks an estimate. Memory is for int8 on a GPU. --json has every language, and the licences' links."


def listing(models: Sequence["ModelInfo"], width: int) -> Iterator[str]:
    """Its lines. Where the columns do not fit, each model gets a short paragraph instead."""
    models = sorted(models, key=lambda model: model.engine)
    rows = [_HEADINGS, *map(_row, models)]
    widths = [max(len(row[column]) for row in rows) + 2 for column in range(len(_HEADINGS) - 1)]
    has_columns = 2 + sum(widths) + _LEAST_LICENCE <= width

    def lines(row: Sequence[str]) -> list[str]:
        if not has_columns:
            facts = ", ".join(f"{heading} {cell}" for heading, cell in zip(_HEADINGS[1:], row[1:], strict=True))
            return _wrap(f"{row[0]}: {facts}", width, "  ", "    ")
        start = "  " + "".join(cell.ljust(size) for cell, size in zip(row, widths, strict=False))
        return _wrap(row[-1], width, start, " " * len(start))

    if has_columns:
        yield from lines(_HEADINGS)
    for engine, group in groupby(models, key=lambda model: model.engine):
        yield engine
        for model in group:
            yield from lines(_row(model))
            if model.cached:
                sizes = ", ".join(f"{precision} {megabytes(size)}" for precision, size in model.cached.items())
                yield from _wrap(f"cached: {sizes}", width, "    ", "      ")
    yield ""
    yield from _wrap(_NOTE, width, "", "")


def _row(model: "ModelInfo") -> tuple[str, ...]:
    count = len({tag.partition("-")[0] for tag in model.languages})  # regions aside
    languages = model.languages[0] if count == 1 else str(count)
    return (
        model.name,
        "many" if languages == "mul" else languages,
        _size(model.download_size, is_estimate=bool(model.download_is_estimate)),
        _size(model.memory, is_estimate=True),
        {True: "yes", False: "no", None: "-"}[model.clones],
        model.license.partition(": http")[0] or "-",
    )


def _size(size: int | None, *, is_estimate: bool) -> str:
    if size is None:
        return "-"
    return "~" * is_estimate + (f"{size / 1e6:.0f} MB" if size < 3e8 else f"{size / 1e9:.1f} GB")


def _wrap(text: str, width: int, first: str, later: str) -> list[str]:
    return textwrap.wrap(text, max(width, 20), initial_indent=first, subsequent_indent=later, break_on_hyphens=False)
