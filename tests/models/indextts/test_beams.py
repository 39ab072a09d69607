"""Beam sampling on the token loop makes the reference's decisions (T0), alone and in a batch."""

from contextlib import contextmanager
from dataclasses import dataclass
from unittest import mock

import mlx.core as mx
import numpy as np
import pytest

from mlx_engines.generation import beams, sampling
from mlx_engines.generation.loop import TokenLoop, generate_tokens
from mlx_engines.nn.cache import DecoderCache
from mlx_engines.nn.compiling import Traces
from tests.models.indextts.cases_beams import LIMIT, SEEDS, SETTINGS, SPREAD, START, STOP, VOCABULARY, gumbels, table
from tests.models.indextts.environment import INDEXTTS
from tests.support.parity import check_committed, committed


@dataclass(eq=False, kw_only=True)
class ToyRow(beams.BeamRow):
    table: mx.array
    prompt: int


class Toy:
    """Its history lives in the cache, and is read through the mask."""

    def prefill(self, row):
        cache, zeros = DecoderCache.empty(1), mx.zeros((1, 1, row.prompt, VOCABULARY))
        cache.layers[0].update_and_fetch(zeros, zeros)
        cache.length = row.prompt
        return cache

    def step(self, batch):
        tokens, mask = beams.step_inputs(batch.rows, batch.cache.length)
        x = mx.stack([row.table[row.steps][own] for row, own in zip(batch.rows, tokens, strict=True)])[:, None]
        history, _ = batch.cache.layers[0].update_and_fetch(x, x)
        batch.cache.length += tokens.shape[1]
        return beams.extend(batch.rows, SPREAD * mx.sin(mask.astype(mx.float32) @ history)[:, 0], Traces(False))

    def stop(self, row, step):
        return row.read(step)


def new_row(seed, length_penalty, **settings):
    return ToyRow(
        limit=LIMIT,
        key=mx.random.key(seed),
        sampler=beams.BeamSampler(stop=STOP, **settings),
        length_penalty=length_penalty,
        last=mx.array(START, mx.int32),
        seen=mx.array(np.isin(np.arange(VOCABULARY), (1, START))),
        table=mx.array(table(seed)),
        prompt=1 + seed % 4,
    )


@contextmanager
def given_gumbels(seed):
    noise = gumbels(seed)
    with mock.patch.multiple(
        sampling,
        gumbel=lambda keys, shape: mx.array(noise((1, *shape))),
        categorical=lambda logits, key: (logits + mx.array(noise(logits.shape))).argmax(axis=-1),
    ):
        yield


def alone(row):
    for _ in generate_tokens(Toy(), row):
        pass
    return row.best()


def decisions(name):
    sequences = []
    for seed in SEEDS:
        with given_gumbels(seed):
            tokens, stopped = alone(new_row(seed, **SETTINGS[name]))
        sequences.append([*tokens, *[STOP] * stopped, *[-1] * LIMIT][:LIMIT])
    return sequences


@pytest.mark.parametrize("name", SETTINGS)
def test_the_winner_is_the_references(name):
    assert decisions(name) == committed("indextts-beams")[name].tolist()


def test_the_cases_hold_stops_and_limits():
    ends = np.concatenate([(own == STOP).any(axis=1) for own in committed("indextts-beams").values()])
    assert 5 < ends.sum() < len(ends) - 5


def test_beams_that_could_see_each_other_are_noticed():
    inputs = beams.step_inputs

    def unmasked(rows, cached):
        tokens, mask = inputs(rows, cached)
        return tokens, mx.ones_like(mask)

    with mock.patch.object(beams, "step_inputs", unmasked):
        assert decisions("default") != committed("indextts-beams")["default"].tolist()


def test_rows_with_any_numbers_of_beams_join_and_leave_a_batch_unchanged():
    settings = [own for own in SETTINGS.values() for _ in range(2)]
    rows, loop, running = [new_row(seed, **own) for seed, own in enumerate(settings)], TokenLoop(), []
    waiting = [generate_tokens(Toy(), row, loop) for row in rows]
    while waiting or running:
        running = [steps for steps in [*running, *waiting[:2]] if next(steps, None)]
        del waiting[:2]
    assert [row.best() for row in rows] == [alone(new_row(seed, **own)) for seed, own in enumerate(settings)]


def test_candidates_are_drawn_without_replacement_in_proportion():
    shares, count = np.array([0.6, 0.3, 0.1, 0]), 4000
    totals = mx.broadcast_to(mx.log(mx.array(shares)), (count, 4))
    drawn = np.array(beams.draw_candidates(totals, 2, mx.random.split(mx.random.key(0), count)))
    for first, second in ((0, 1), (0, 2), (1, 2)):
        a, b = shares[first], shares[second]
        assert (drawn == (first, second)).all(axis=1).mean() == pytest.approx(
            a * b / (1 - a) + a * b / (1 - b), abs=0.02
        )


@pytest.mark.reference
def test_the_reference_gives_the_committed_decisions(tmp_path, regenerate):
    INDEXTTS.run("tests.models.indextts.reference_beams", tmp_path / "out.npz")
    with np.load(tmp_path / "out.npz") as fresh:
        check_committed("indextts-beams", dict(fresh), regenerate)
