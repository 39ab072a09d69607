"""The token loop, on a model whose tokens are its steps' numbers."""

from dataclasses import dataclass
from unittest import mock

import mlx.core as mx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mlx_engines.generation.loop import Row, Step, TokenLoop, generate_tokens
from mlx_engines.nn.cache import DecoderCache


@dataclass(eq=False, kw_only=True)
class Counted(Row):
    label: int = 1
    prompt: int = 1
    end: int = 1000  # the token that stops it


class Counting:
    """It checks that each branch's cache holds that branch's own positions, and no others."""

    def __init__(self, stack=1):
        self.stack = stack

    def prefill(self, row):
        cache = DecoderCache.empty(1)
        self.write(cache, [row], row.prompt)
        return cache

    def write(self, cache, rows, length):
        labels = mx.array([row.label * sign for row in rows for sign in (1, -1)[: 1 + bool(row.guidance)]], mx.float32)
        new = mx.broadcast_to(labels[:, None, None, None], (len(labels), 1, length, 1))
        mask, offset = cache.mask(1), cache.offset
        keys, _ = cache.layers[0].update_and_fetch(new, new)
        cache.length += length
        return labels, keys[:, 0, :, 0], mask, offset

    def step(self, batch):
        labels, keys, mask, offset = self.write(batch.cache, batch.rows, 1)
        before = mx.array(
            [row.prompt + row.steps for row, own in zip(batch.rows, batch.branches.entries, strict=True) for _ in own]
        )
        assert (before == offset).all()
        assert ((keys if mask is None else keys * mask[:, 0, 0]).sum(axis=1) == labels * (before + 1)).all()
        return [Step(mx.arange(row.queued, row.queued + self.stack)) for row in batch.rows]

    def stop(self, row, step):
        tokens = step.tokens.tolist()
        return tokens.index(row.end) if row.end in tokens else None


ROWS = st.fixed_dictionaries(
    {name: st.integers(low, 9) for name, low in {"prompt": 1, "end": 0, "limit": 1, "awaited": 0}.items()}
    | {"guidance": st.sampled_from([0, 2]), "cancelled_at": st.integers(0, 20)}
)


@settings(max_examples=80)
@given(st.lists(ROWS, min_size=1, max_size=5), st.integers(1, 2), st.randoms(use_true_random=False))
def test_each_row_ends_by_its_own_stop_limit_or_cancelling_whenever_it_joins(plans, stack, chance):
    rows = []
    for label, plan in enumerate(plans, 1):
        row = Counted(label=label, **{name: value for name, value in plan.items() if name != "cancelled_at"})
        row.is_cancelled = lambda row=row, plan=plan: len(row.tokens) >= plan["cancelled_at"]
        rows.append(row)
    loop, decoding = TokenLoop(), Counting(stack)
    running = [generate_tokens(decoding, row, loop) for row in rows]
    while running:
        if next(steps := chance.choice(running), None) is None:
            running.remove(steps)
    assert loop.bytes_with_another_row() == 0
    for row, plan in zip(rows, plans, strict=True):
        noticed = -(-plan["cancelled_at"] // stack) * stack  # between two steps
        length, _, outcome = min((row.limit, 0, "limit"), (noticed, 1, "cancelled"), (row.end, 2, "stop"))
        assert (row.tokens, row.outcome) == (list(range(length)), outcome)
        assert row.queued < row.limit + stack


def test_the_device_is_a_step_ahead_but_not_beyond_the_limit_or_an_awaited_token():
    for awaited, steps in ((0, [1, 2, 3, 4, 4]), (2, [1, 2, 2, 4, 4])):
        row = Counted(limit=4, awaited=awaited)
        assert [row.steps for _ in generate_tokens(Counting(), row)] == steps


def test_a_step_that_fails_is_raised_in_each_of_its_rows_and_later_rows_run():
    loop, decoding = TokenLoop(), Counting()
    both = [generate_tokens(decoding, Counted(limit=9), loop) for _ in range(2)]
    for steps in both:
        next(steps)
    with mock.patch.object(decoding, "step", side_effect=MemoryError):
        for steps in both:
            with pytest.raises(MemoryError):
                list(steps)
    list(generate_tokens(decoding, later := Counted(limit=3), loop))
    assert later.tokens == [0, 1, 2]


def test_the_room_for_another_row_is_that_of_the_longest_and_the_widest():
    loop, decoding = TokenLoop(), Counting()
    both = [
        generate_tokens(decoding, Counted(**own), loop)
        for own in ({"limit": 9, "prompt": 5}, {"limit": 2, "guidance": 1})
    ]
    for steps in both:
        next(steps)
    assert loop.bytes_with_another_row() == 3 * (5 + 9) * 2 * 8  # rows, positions, branches, a key and a value
