"""Token ids to audio, on any back end."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import mlx.core as mx

from mlx_engines.bundles.bundle import Bundle
from mlx_engines.contract.events import Alignment, Chunk, Event
from mlx_engines.contract.job import Job
from mlx_engines.errors import InputError
from mlx_engines.generation.chunks import decode_frames
from mlx_engines.generation.guidance import Branches
from mlx_engines.generation.loop import Batch, Row, Step, generate_tokens
from mlx_engines.generation.sampling import choose, draw_rows, keep_top_k, largest, split_keys
from mlx_engines.models.magpie.backend import Backend
from mlx_engines.models.magpie.config import Config, Options
from mlx_engines.models.magpie.model import Magpie
from mlx_engines.models.magpie.prior import Prior
from mlx_engines.nn.cache import DecoderCache
from mlx_engines.nn.compiling import Traces
from mlx_engines.nn.compute import Compute

_OVERSTAY = 20  # steps at the end of the text, after which a model that is held to its text is stopped


@dataclass(frozen=True)
class Sampler:
    temperature: float
    top_k: int

    def draw(self, logits: mx.array, key: mx.array) -> mx.array:
        kept = keep_top_k(logits, self.top_k) if self.temperature else logits
        return choose(kept, self.temperature, key, largest(logits))


@dataclass(eq=False, kw_only=True)
class MagpieRow(Row):
    job: Job
    options: Options
    prior: Prior
    codes: mx.array  # the last step's, (slots,)
    ends: list[int] = field(default_factory=list)  # with timings: in samples, for the tokens that attention has left

    @property
    def bias(self) -> mx.array:
        """A prior that is off still follows the attention for timings, but does not steer it."""
        return self.prior.bias if self.options.attention_prior else self.prior.flat


class MagpieDecoding:
    """An engine, and its part in the token loop."""

    def __init__(self, backend: Backend, config: Config, traces: Traces) -> None:
        self.backend = backend
        self.facts = config.generation
        self.defaults = config.defaults
        self.vocabulary_size = self.facts.text_vocabulary
        self.traces = traces
        self._prior_traces = Traces(traces.compiled)
        self._slots = self.facts.stack * self.facts.codebooks
        self._hop = math.prod(stage.stride for stage in config.codec.stages)
        code = mx.arange(self.facts.vocabulary)
        # Added to logits, to allow only these.
        self._sounds = mx.where(code < self.facts.start_code, 0.0, -mx.inf)
        self._stop = mx.where(code == self.facts.stop_code, 0.0, -mx.inf)
        self._either = mx.maximum(self._sounds, self._stop)
        mx.eval(self._sounds, self._stop, self._either)

    def generate(self, job: Job) -> Iterator[Event]:
        row = self.new_row(job)
        events = decode_frames(generate_tokens(self, row, job.loop), row, job.request, self.backend.decode)
        return _with_alignments(events, row) if job.request.timings else events

    def new_row(self, job: Job) -> MagpieRow:
        facts, tokens = self.facts, len(job.tokens.ids)
        if tokens > facts.max_tokens:
            raise InputError(f"a sentence makes {tokens} tokens and the model takes {facts.max_tokens}; shorten it")
        options = replace(self.defaults, **job.request.options)
        return MagpieRow(
            limit=options.max_frames,
            key=job.key,
            guidance=options.cfg_scale - 1,
            is_cancelled=job.state.is_cancelled,
            awaited=job.request.first_chunk,
            job=job,
            options=options,
            prior=Prior(
                tokens, facts.prior_floor, facts.prior_lookahead, facts.attention_sink_threshold, self._prior_traces
            ),
            codes=mx.full(self._slots, facts.start_code, mx.int32),
        )

    def prefill(self, row: MagpieRow) -> DecoderCache:
        ids = mx.array([list(row.job.tokens.ids)], mx.int32)
        return self.backend.prefill(ids, mx.array([row.job.voice.speaker]), 2 if row.guidance else 1)

    def step(self, batch: Batch[MagpieRow]) -> list[Step]:
        rows, branches = batch.rows, batch.branches
        priors = [row.bias[None] for row in rows]
        if (text_mask := batch.cache.memory_mask) is not None:  # the texts differ in length
            priors = [mx.pad(prior, [(0, 0), (0, text_mask.shape[-1] - prior.size)]) for prior in priors]
        output = self.backend.step(
            branches.spread([row.codes[None] for row in rows]), branches.spread(priors), batch.cache
        )
        for row, entries in zip(rows, branches.entries, strict=True):
            if row.options.attention_prior or row.job.request.timings:
                row.prior.follow(output.alignment[entries[0], : row.prior.bias.size])
        allowed = [self._allowed(row) for row in rows]
        keys = [row.next_key() for row in rows]
        samplers = tuple(Sampler(row.options.temperature, row.options.top_k) for row in rows)
        if any(row.options.local_transformer for row in rows):
            in_turn = self.sample_in_turn(branches, samplers, output.hidden, allowed, keys)
        guided, steps = branches.guide(output.logits), []
        for index, row in enumerate(rows):
            logits = guided[index, :] + allowed[index]
            row.codes = (
                in_turn[index, :] if row.options.local_transformer else samplers[index].draw(logits, keys[index])
            )
            frames = row.codes.reshape(self.facts.stack, self.facts.codebooks)
            stops = self.stops(frames, mx.argmax(logits, axis=-1).reshape(frames.shape))
            steps.append(Step(frames, (stops, row.prior.bias, row.prior.visits, row.prior.position)))
        return steps

    def sample_in_turn(
        self,
        branches: Branches,
        samplers: tuple[Sampler, ...],
        hidden: mx.array,
        allowed: Sequence[mx.array],
        keys: Sequence[mx.array],
    ) -> mx.array:
        """(rows, slots), from the local transformer. CoreML overrides it, to choose them all in one prediction."""
        local = partial(_sample_in_turn, self.backend, self._slots, branches, samplers)
        return self.traces.get((branches, samplers), local)(hidden, allowed, keys)

    def stop(self, row: MagpieRow, step: Step) -> int | None:
        if row.job.request.timings:
            row.ends += [len(row.tokens) * self._hop] * (row.prior.tokens_before(step.extra[-1].item()) - len(row.ends))
        stops: list[bool] = step.extra[0].tolist()
        return stops.index(True) if True in stops else None

    def stops(self, sampled: mx.array, likeliest: mx.array) -> mx.array:
        """Whether each frame ends the speech. Codes are (frames, codebooks)."""
        watched = mx.stack([likeliest, sampled] if self.facts.stop_on_sample else [likeliest])
        found = mx.equal(watched, self.facts.stop_code)
        if self.facts.stop_codebooks == "first":
            found = found[..., :1]
        return (found.all(axis=-1) if self.facts.stop_codebooks == "all" else found.any(axis=-1)).any(axis=0)

    def _allowed(self, row: MagpieRow) -> mx.array:
        if row.queued < max(row.options.min_frames, 1):
            return self._sounds
        if not (self.facts.stop_follows_text and row.options.attention_prior):
            return self._either
        at_end = mx.where(row.prior.visits >= _OVERSTAY, self._stop, self._either)
        return mx.where(row.prior.at_end, at_end, self._sounds)


class MagpieEngine(MagpieDecoding):
    def __init__(self, model: Magpie, bundle: Bundle, compute: Compute) -> None:
        super().__init__(model, model.config, Traces(compute.compiled, model.local, model.decoder.embedding))


def _with_alignments(events: Iterator[Event], row: MagpieRow) -> Iterator[Event]:
    for event in events:
        if isinstance(event, Chunk):
            yield Alignment(tuple(row.ends))
        yield event


def _sample_in_turn(
    backend: Backend,
    slots: int,
    branches: Branches,
    samplers: Sequence[Sampler],
    hidden: mx.array,
    allowed: Sequence[mx.array],
    keys: Sequence[mx.array],
) -> mx.array:
    """(rows, slots): a step's codes from the local transformer, each conditioned on those before it."""
    cache = backend.new_local_cache()
    slot_keys, bias = split_keys(mx.stack(list(keys)), slots), mx.stack(list(allowed))
    codes: list[mx.array] = []
    for slot in range(slots):
        logits = backend.local_step(slot, hidden, branches.repeat(codes[-1]) if codes else None, cache)
        codes.append(draw_rows(samplers, branches.guide(logits) + bias, slot_keys[:, slot]))
    return mx.stack(codes, axis=1)
