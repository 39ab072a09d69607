"""The token loop of every autoregressive model.

Each row is prefilled and takes its first step alone, so prompts need no padding. It then joins the rows that are
running, at its own offset and with its own key, until it stops, reaches its limit or is cancelled.
"""

from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, Literal, NamedTuple, Protocol, TypeVar

import mlx.core as mx

from mlx_engines.contract.events import IN_TOKEN_LOOP, Progress
from mlx_engines.generation.guidance import Branches
from mlx_engines.nn.cache import DecoderCache
from mlx_engines.runtime import stages


@dataclass(eq=False, kw_only=True)
class Row:
    """One sequence being generated. An engine subclasses it for the state of its own."""

    limit: int  # tokens
    key: mx.array | None = None  # None for a model that draws nothing
    guidance: float = 0  # see `guidance.guide`
    is_cancelled: Callable[[], bool] = lambda: False
    awaited: int = 0  # a listener waits for this many tokens, so no step is queued ahead of the last of them
    beams: int = 1  # positions that each of its tokens takes in the cache; see `generation.beams`

    tokens: list[Any] = field(default_factory=list)  # read so far: ids, or for each frame a list of codes
    outcome: Literal["stop", "limit", "cancelled"] | None = None
    failure: Exception | None = None  # of a step that it took part in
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


class TokenLoop(Generic[R]):
    """One model's rows that step together. A row may join or leave between any two steps."""

    _decoding: Decoding[R]

    def __init__(self) -> None:
        self._joined: list[R] = []
        self._batches: list[Batch[R]] = []  # the running one, and each row that has joined since the last step
        self._pending: list[tuple[R, Step]] = []  # queued, and not read yet

    @property
    def rows(self) -> list[R]:
        """Those that have not ended."""
        return [row for row in self._joined if row.outcome is None]

    def bytes_with_another_row(self) -> int:
        """The most that the cache may grow to if one more row joins, like the largest so far."""
        longest = widest = 0
        for batch in self._batches:
            still_to_come = max(row.limit - row.queued for row in batch.rows)
            longest = max(longest, int(batch.cache.length) + still_to_come * max(row.beams for row in batch.rows))
            widest = max(widest, batch.cache.bytes_per_position * max(map(len, batch.branches.entries)))
        return (len(self.rows) + 1) * longest * widest

    def join(self, decoding: Decoding[R], row: R, cache: DecoderCache) -> None:
        self._decoding, alone = decoding, Batch([row], cache)
        self._pending += _queue(decoding, alone)
        stages.ended("tokens", row.key, [step.tokens for _, step in self._pending])
        self._batches.append(alone)
        self._joined.append(row)

    def leave(self, row: R) -> None:
        row.outcome = row.outcome or "cancelled"
        self._drop_ended()

    def advance(self) -> None:
        """Reads a step. The next is queued first, so the device never idles, and the host waits once in a step."""
        rows = self.rows
        try:
            pending = [(row, step) for row, step in self._pending if row.outcome is None] or self._queue_all()
            self._pending = [] if any(_is_awaited(row) for row, _ in pending) else self._queue_all()
            for row, step in pending:
                _read(self._decoding, row, step)
        except Exception as error:
            for row in rows:
                row.outcome, row.failure = "cancelled", error
        self._drop_ended()

    def _drop_ended(self) -> None:
        self._joined = self.rows
        if not self._joined:
            self._batches, self._pending = [], []

    def _queue_all(self) -> list[tuple[R, Step]]:
        if len(self._batches) > 1:
            rows = [row for batch in self._batches for row in batch.rows]
            self._batches = [Batch(rows, DecoderCache.merge([batch.cache for batch in self._batches]))]
        return _queue(self._decoding, self._batches[0]) if self._batches else []


def generate_tokens(decoding: Decoding[R], row: R, loop: TokenLoop[R] | None = None) -> Iterator[Progress]:
    """Fills in the row's `tokens` and `outcome`, yielding whenever there are more. Without a `loop`, it runs alone."""
    if row.is_cancelled():
        row.outcome = "cancelled"
        return
    loop = loop or TokenLoop()
    prefilled = decoding.prefill(row)
    loop.join(decoding, row, (yield from prefilled) if isinstance(prefilled, Generator) else prefilled)
    del prefilled  # or the row's own cache would outlive its merging
    try:
        reported = 0
        yield IN_TOKEN_LOOP
        while row.outcome is None or reported < len(row.tokens):
            if reported == len(row.tokens):  # else another row has moved the loop on meanwhile
                loop.advance()
            reported = len(row.tokens)
            yield IN_TOKEN_LOOP
        if row.failure is not None:
            raise row.failure
    finally:
        loop.leave(row)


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
    mx.async_eval([list(step) for step in steps], [row.key for row in batch.rows])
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
