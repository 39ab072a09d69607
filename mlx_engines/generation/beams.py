"""Beam sampling on the token loop, with the decisions of transformers' `BeamSearchScorer`.

A row's beams share one entry of the cache. Each step appends a position for every beam, and a mask shows each beam its
own ancestors. So the prompt is held once, and nothing is copied when one beam replaces another. That takes a decoder
with no positions of its own. The device chooses the beams that go on; the host follows a step behind, and keeps those
that have ended.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import mlx.core as mx
import numpy as np

from mlx_engines.generation import sampling
from mlx_engines.generation.loop import Row, Step, keys_of
from mlx_engines.generation.sampling import choose, keep_top_k, keep_top_p, penalize, runs, split_keys, token_ids
from mlx_engines.nn.compiling import Traces


class Drawn(NamedTuple):
    """Of some rows. A choice is a beam's index times the size of the vocabulary, plus its next token."""

    candidates: mx.array  # (rows, twice the beams): choices, the best first
    candidate_scores: mx.array
    kept: mx.array  # (rows, beams): the best choices that do not stop
    scores: mx.array
    parents: mx.array
    tokens: mx.array
    seen: mx.array
    keys: mx.array


@dataclass(frozen=True, kw_only=True)
class BeamSampler:
    beams: int
    stop: int  # the token
    temperature: float  # 0 is a search, which draws nothing
    top_k: int
    top_p: float
    repetition_penalty: float

    def step(self, logits: mx.array, scores: mx.array, seen: mx.array, keys: mx.array) -> Drawn:
        """`logits` and `seen` are (rows, beams, vocabulary), and `scores` (rows, beams)."""
        keys, logits, vocabulary = split_keys(keys, 2), logits.astype(mx.float32), logits.shape[-1]
        if self.beams == 1:  # plain sampling, which penalises logits and not log probabilities
            kept = candidates = choose(self.filter(logits, seen), 1.0 if self.temperature else 0.0, keys[:, 1])
            candidate_scores = scores
        else:
            own = self.filter(logits - mx.logsumexp(logits, axis=-1, keepdims=True), seen)
            totals = (own + scores[..., None]).flatten(1)
            candidates = draw_candidates(totals, 2 * self.beams, keys[:, 1] if self.temperature else None)
            candidate_scores = mx.take_along_axis(totals, candidates, axis=1)
            stops = mx.equal(candidates % vocabulary, self.stop).astype(mx.int32)
            going_on = mx.argsort(stops, axis=1)[:, : self.beams]  # MLX's sort is stable
            kept, scores = (mx.take_along_axis(x, going_on, axis=1) for x in (candidates, candidate_scores))
        parents, tokens = kept // vocabulary, kept % vocabulary
        seen = mx.take_along_axis(seen, parents[..., None], axis=1) | mx.equal(token_ids(logits), tokens[..., None])
        return Drawn(candidates, candidate_scores, kept, scores, parents, tokens, seen, keys[:, 0])

    def filter(self, scores: mx.array, seen: mx.array) -> mx.array:
        scores = penalize(scores, seen, self.repetition_penalty)
        if not self.temperature:
            return scores
        least = min(2, self.beams)  # so that every beam has a way on besides stopping
        scores = keep_top_k(scores / max(self.temperature, 1e-6), self.top_k and max(self.top_k, least))
        return keep_top_p(scores, self.top_p, least)


def draw_candidates(totals: mx.array, count: int, keys: mx.array | None) -> mx.array:
    """That many different indices into each row of `totals`, the largest first. Without keys, they are the largest."""
    noisy = totals if keys is None else totals + sampling.gumbel(keys, totals.shape[1:])
    drawn = mx.argpartition(-noisy, count - 1, axis=1)[:, :count]
    order = mx.argsort(-mx.take_along_axis(totals, drawn, axis=1), axis=1)
    return mx.take_along_axis(drawn, order, axis=1).astype(mx.int32)


class _Ending(NamedTuple):
    score: float
    length: int
    beam: int


@dataclass(eq=False, kw_only=True)
class BeamRow(Row):
    """Its `tokens` are the choices that were kept in each step, and `best` gives the sequence that won."""

    sampler: BeamSampler
    length_penalty: float  # a sequence's score is divided by its length to this power
    last: mx.array  # (beams,): each one's newest token
    seen: mx.array  # (1, beams, vocabulary): whether each token has occurred
    scores: mx.array = field(init=False)
    ancestry: mx.array | None = None  # (beams, the row's positions in the cache): those that each beam attends to
    _ended: list[_Ending] = field(default_factory=list)  # the best so far, one for each beam at most
    _leading: float = 0  # the score of the first beam, which is the best

    def __post_init__(self) -> None:
        self.beams = self.sampler.beams
        self.last = mx.broadcast_to(self.last, (self.beams,))
        self.seen = mx.broadcast_to(self.seen, (1, self.beams, self.seen.shape[-1]))
        self.scores = mx.array([[0.0] + [-math.inf] * (self.beams - 1)])  # they begin alike, so only one counts

    def read(self, step: Step) -> int | None:
        """For `Decoding.stop`."""
        candidates, scores = (x.tolist() for x in step.extra[:2])
        length, running = len(self.tokens), []
        scale = (length + 1) ** self.length_penalty
        for rank, (choice, score) in enumerate(zip(candidates, scores, strict=True)):
            beam, token = divmod(choice, self.seen.shape[-1])
            if token != self.sampler.stop:
                running.append(score)
            elif rank < self.beams and score > -math.inf:
                self._ended = sorted([*self._ended, _Ending(score / scale, length, beam)])[-self.beams :]
        self._leading = max(running, default=-math.inf) / scale
        if not self._ended:
            return None
        # Unless length is rewarded, scores only fall. Then the search that transformers goes on with changes nothing.
        is_settled = (self.length_penalty <= 0 or not running) and self._ended[-1].score > self._leading
        is_full = len(self._ended) == self.beams and self._ended[0].score >= scores[0] / scale
        return 0 if is_settled or is_full else None

    def best(self) -> tuple[list[int], bool]:
        """The winning sequence without its stop, and whether it had one."""
        stopped = bool(self._ended) and (self.outcome != "limit" or self._ended[-1].score > self._leading)
        _, length, beam = self._ended[-1] if stopped else _Ending(self._leading, len(self.tokens), 0)
        sequence = []
        for kept in reversed(self.tokens[:length]):
            beam, token = divmod(kept[beam], self.seen.shape[-1])
            sequence.append(token)
        return sequence[::-1], stopped


def step_inputs(rows: Sequence[BeamRow], cached: int) -> tuple[mx.array, mx.array]:
    """Tokens (rows, beams), and their attention mask. A row with fewer beams than another repeats its last one."""
    width = max(row.beams for row in rows)
    tokens, masks = [], []
    for row in rows:
        before = mx.ones((row.beams, cached), mx.bool_) if row.ancestry is None else row.ancestry
        row.ancestry = mask = mx.concatenate([before, mx.array(np.eye(row.beams, width, dtype=bool))], axis=1)
        if padding := cached + width - mask.shape[1]:
            mask = mx.pad(mask, [(0, 0), (padding, 0)])
        beams = slice(None) if row.beams == width else mx.array(np.arange(width, dtype=np.int32).clip(0, row.beams - 1))
        tokens.append(row.last[beams])
        masks.append(mask[beams])
    return mx.stack(tokens), mx.stack(masks)[:, None]


def extend(rows: Sequence[BeamRow], logits: mx.array, traces: Traces) -> list[Step]:
    """Moves each row's beams on, by the logits of `step_inputs`."""
    steps = []
    for sampler, span in runs(row.sampler for row in rows):
        alike = rows[span]
        scores, seen = mx.concatenate([row.scores for row in alike]), mx.concatenate([row.seen for row in alike])
        drawn = Drawn(*traces.get(sampler, sampler.step)(logits[span, : sampler.beams], scores, seen, keys_of(alike)))
        for index, row in enumerate(alike):
            assert row.ancestry is not None
            own = slice(index, index + 1)
            row.scores, row.seen, row.key = drawn.scores[own], drawn.seen[own], drawn.keys[index, :]
            row.last, row.ancestry = drawn.tokens[index, :], row.ancestry[drawn.parents[index, :]]
            read = drawn.candidates[index, :], drawn.candidate_scores[index, :]
            steps.append(Step(drawn.kept[own], (*read, row.scores, row.seen, row.last, row.ancestry)))
    return steps
