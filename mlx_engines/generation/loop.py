"""The token loop of every autoregressive model.

Each row is prefilled and takes its first step alone, so prompts need no padding. The rows then step together, each at
its own offset and with its own key, until it stops, reaches its limit or is cancelled.
"""

from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, Literal, NamedTuple, Protocol, TypeVar

import mlx.core as mx

from mlx_engines.contract.events import Progress
from mlx_engines.generation.guidance import Branches
from mlx_engines.nn.cache import DecoderCache


@dataclass(eq=False, kw_only=True)
class Row:
    """One sequence being generated. An engine subclasses it for the state of its own."""

    limit: int  # tokens
    key: mx.array | None = None  # None for a model that draws nothing
    guidance: float = 0  # see `guidance.guide`
    is_cancelled: Callable[[], bool] = lambda: False
    awaited: int = 0  # a listener waits for this many tokens, so no step is queued ahead of the last of them

    tokens: list[Any] = field(default_factory=list)  # read so far: ids, or for each frame a list of codes
    outcome: Literal["stop", "limit", "cancelled"] | None = None
    steps: int = 0  # queued so far, which may be one more than have been read
    queued: int = 0  # the tokens of those steps

    def next_key(self) -> mx.array:
        assert self.key is not None
        self.key, key = mx.random.split(self.key)
        return key


def keys_of(rows: Sequence[Row]) -> mx.array:
    """(rows, 2), for sampling them in one call."""
    return mx.stack([row.key for row in rows if row.key is not None])


class Step(NamedTuple):
    """One row's results, which the device may not have computed yet."""

    tokens: mx.array  # int32, one or more along the first axis. They must be safe to embed even after a stop
    extra: Any = None  # arrays that `stop` reads, and any state that the next step starts from


R = TypeVar("R", bound=Row)


@dataclass
class Batch(Generic[R]):
    rows: list[R]
    cache: DecoderCache

    @property
    def branches(self) -> Branches:
        return Branches(tuple(row.guidance for row in self.rows))


class Decoding(Protocol[R]):
    """A model's part in the loop."""

    def prefill(self, row: R) -> Generator[Progress, None, DecoderCache] | DecoderCache:
        """The cache for the row's branches. The first step may still add several positions of the prompt to it."""

    def step(self, batch: Batch[R]) -> Sequence[Step]:
        """Builds the graph for each row's next tokens. It must not wait for the device."""

    def stop(self, row: R, step: Step) -> int | None:
        """Reads a computed step. If the row ends in it, how many of its tokens come before the end."""


def generate_tokens(decoding: Decoding[R], rows: Sequence[R]) -> Iterator[Progress]:
    """Fills in each row's `tokens` and `outcome`, yielding after every step.

    The next step is queued before the last one is read, so the device never idles, and the host waits once in a step.
    """
    started: list[Batch[R]] = []
    pending: list[tuple[R, Step]] = []
    for row in rows:
        if row.is_cancelled():
            row.outcome = "cancelled"
            continue
        prefilled = decoding.prefill(row)
        started.append(Batch([row], (yield from prefilled) if isinstance(prefilled, Generator) else prefilled))
        pending += _queue(decoding, started[-1])
    if not started:
        return
    batch = Batch([row for row, _ in pending], DecoderCache.merge([own.cache for own in started]))
    del started  # or it would keep every row's own cache alive
    while pending:
        ahead = [] if any(_is_awaited(row) for row, _ in pending) else _queue(decoding, batch)
        for row, step in pending:
            _read(decoding, row, step)
        yield Progress("tokens")
        pending = [(row, step) for row, step in ahead if row.outcome is None] or _queue(decoding, batch)


def _is_awaited(row: Row) -> bool:
    return len(row.tokens) < row.awaited <= row.queued


def _queue(decoding: Decoding[R], batch: Batch[R]) -> list[tuple[R, Step]]:
    """Starts a step on the device, for the rows that need another."""
    staying = [index for index, row in enumerate(batch.rows) if row.outcome is None and row.queued < row.limit]
    if not staying:
        return []
    if len(staying) < len(batch.rows):
        entries = batch.branches.entries
        batch.cache.keep([entry for index in staying for entry in entries[index]])
        batch.rows = [batch.rows[index] for index in staying]
    steps = decoding.step(batch)
    mx.async_eval([list(step) for step in steps], [row.key for row in batch.rows], batch.cache.bookkeeping)
    for row, step in zip(batch.rows, steps, strict=True):
        row.steps += 1
        row.queued += len(step.tokens)
    return list(zip(batch.rows, steps, strict=True))


def _read(decoding: Decoding[R], row: R, step: Step) -> None:
    if row.is_cancelled():
        row.outcome = "cancelled"
        return
    tokens: list[Any] = step.tokens.tolist()  # type: ignore[assignment]
    end = decoding.stop(row, step)
    row.tokens += tokens[:end]
    if len(row.tokens) >= row.limit:
        del row.tokens[row.limit :]
        row.outcome = "limit"
    elif end is not None:
        row.outcome = "stop"
