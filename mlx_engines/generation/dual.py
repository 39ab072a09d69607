"""Dual-autoregressive generation: a backbone runs once for a frame, and a depth decoder once for each codebook."""

from abc import ABC, abstractmethod
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Generic, TypeVar

import mlx.core as mx
from mlx import nn

from mlx_engines.contract.events import Progress
from mlx_engines.generation.loop import Batch, Row, Step, keys_of
from mlx_engines.generation.sampling import RowSampler, draw_rows, split_keys
from mlx_engines.nn.cache import DecoderCache
from mlx_engines.nn.compiling import Traces
from mlx_engines.nn.decoder import Decoder
from mlx_engines.runtime import stages


class DepthDecoder(nn.Module):
    """Predicts a frame's later codes in turn. Hidden states are (batch, 1, width), and codes int32 (batch, 1)."""

    decoder: Decoder
    codebooks: int

    def project(self, hidden: mx.array) -> mx.array:
        """Its first input, from the backbone's output."""
        return hidden

    def embed(self, codebook: int, codes: mx.array) -> mx.array:
        """Its input after that codebook's code has been chosen."""
        raise NotImplementedError

    def logits(self, codebook: int, hidden: mx.array) -> mx.array:
        raise NotImplementedError


@dataclass(eq=False, kw_only=True)
class DualRow(Row):
    inputs: mx.array  # the backbone's next: at first the rest of the prompt
    sampler: RowSampler  # for the codebooks after the first


R = TypeVar("R", bound=DualRow)


class DualDecoding(ABC, Generic[R]):
    """A `loop.Decoding` whose token is a frame. A subclass's methods must not wait for the device."""

    def __init__(self, backbone: Decoder, depth: DepthDecoder, compiled: bool) -> None:
        self.backbone = backbone
        self.depth = depth
        self.traces = Traces(compiled, depth)
        self.draws = Traces(compiled)  # for a subclass's sampling of the first code

    @abstractmethod
    def prefill(self, row: R) -> Generator[Progress, None, DecoderCache]: ...

    @abstractmethod
    def first_logits(self, hidden: mx.array) -> mx.array:
        """Codebook 0's, for the whole batch."""

    @abstractmethod
    def first_code(self, row: R, logits: mx.array, key: mx.array) -> tuple[mx.array, mx.array]:
        """The row's code, (1, 1), and whether speech has ended instead. The code must be safe to embed even then.

        `key` is (1, 2).
        """

    @abstractmethod
    def next_input(self, row: R, frame: mx.array) -> mx.array:
        """The backbone's input after a frame, which is (1, 1, codebooks)."""

    def step(self, batch: Batch[R]) -> list[Step]:
        rows = batch.rows
        hidden = self.backbone(mx.concatenate([row.inputs for row in rows]), batch.cache)[:, -1:]
        if rows[0].steps == 0:
            stages.ended("prompt", hidden)
        logits = batch.branches.guide(self.first_logits(hidden))
        keys, codes, stops = split_keys(keys_of(rows), self.depth.codebooks + 1), [], []
        for index, row in enumerate(rows):
            row.key = keys[index, -1]
            code, stop = self.first_code(row, logits[index : index + 1], keys[index : index + 1, 0])
            codes.append(code)
            stops.append(stop)
        samplers = tuple(row.sampler for row in rows)
        complete = self.traces.get(samplers, partial(complete_frames, self.depth, samplers))
        frames = complete(hidden, mx.concatenate(codes), keys)
        for index, row in enumerate(rows):
            row.inputs = self.next_input(row, frames[index : index + 1])
        return [Step(frames[index, :], stop) for index, stop in enumerate(stops)]

    def stop(self, row: R, step: Step) -> int | None:
        return 0 if step.extra.item() else None


def complete_frames(
    depth: DepthDecoder, samplers: Sequence[RowSampler], hidden: mx.array, first: mx.array, keys: mx.array
) -> mx.array:
    """(batch, 1, codebooks), from codebook 0 and each row's key for each codebook."""
    cache = depth.decoder.new_cache(block=depth.codebooks)
    codes = [first]
    for codebook in range(1, depth.codebooks):
        x = depth.embed(codebook - 1, codes[-1])
        if codebook == 1:
            x = mx.concatenate([depth.project(hidden), x], axis=1)
        logits = depth.logits(codebook, depth.decoder(x, cache)[:, -1:]).astype(mx.float32)
        codes.append(draw_rows(samplers, logits, keys[:, codebook]))
    return mx.stack(codes, axis=-1)
