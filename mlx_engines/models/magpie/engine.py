"""Token ids to audio: the generation loop, which any back end's stages can run."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import mlx.core as mx

from mlx_engines.contract.settings import Settings
from mlx_engines.errors import InputError
from mlx_engines.g2p.types import Tokens
from mlx_engines.generation.frames import decode_frames
from mlx_engines.generation.sampling import choose, keep_top_k
from mlx_engines.models.magpie.model import MagpieModel
from mlx_engines.models.magpie.prior import Prior
from mlx_engines.models.magpie.stages import Stages
from mlx_engines.nn.compiling import Traces
from mlx_engines.nn.streaming import Carry
from mlx_engines.nn.weights import Weights

_OVERSTAY = 20  # steps at the end of the text, after which a model that is held to its text is stopped


@dataclass(frozen=True)
class Options:
    temperature: float
    top_k: int
    cfg_scale: float
    attention_prior: bool
    local_transformer: bool
    max_frames: int
    min_frames: int


@dataclass(frozen=True)
class Generation:
    """The bundle's facts about decoding."""

    text_vocabulary: int
    max_tokens: int
    context: int  # positions that the speaker takes
    codebooks: int
    stack: int  # frames in a step
    vocabulary: int  # of a codebook, special codes included
    start_code: int  # the first special code
    stop_code: int
    stop_codebooks: str  # which must hold the stop code: "any", "all" or "first"
    stop_on_sample: bool  # as well as on the likeliest codes
    stop_follows_text: bool  # barred before the prior reaches the end of the text, and forced long after
    prior_floor: float
    prior_lookahead: int


class Magpie:
    def __init__(self, stages: Stages, config: Mapping[str, Any], compiled: bool = False) -> None:
        self.stages, self._traces = stages, Traces(compiled)
        self.facts = Generation(**config["generation"])
        self.defaults = config["defaults"]
        self.vocabulary_size = self.facts.text_vocabulary
        code = mx.arange(self.facts.vocabulary)
        # Added to logits, to allow only these.
        self._sounds = mx.where(code < self.facts.start_code, 0.0, -mx.inf)
        self._stop = mx.where(code == self.facts.stop_code, 0.0, -mx.inf)
        self._either = mx.maximum(self._sounds, self._stop)
        mx.eval(self._sounds, self._stop, self._either)

    def generate(self, tokens: Tokens, settings: Settings, key: mx.array) -> Iterator[mx.array]:
        if len(tokens.ids) > self.facts.max_tokens:
            raise InputError(
                f"a sentence makes {len(tokens.ids)} tokens and the model takes {self.facts.max_tokens}; shorten it"
            )
        options = Options(**{**self.defaults, **settings.options})
        frames = self.frames(tokens.ids, settings.speaker, options, key)
        yield from decode_frames(frames, self.stages.decode, Carry(), settings.chunk_sizes(), options.max_frames)

    def frames(self, ids: Sequence[int], speaker: int, options: Options, key: mx.array) -> Iterator[mx.array]:
        """Each frame's codes, up to the stop. The device works on the next step while one is being read."""
        steps = self._steps(ids, speaker, options, key)
        ahead = next(steps, None)
        while ahead is not None:
            (codes, stops), ahead = ahead, next(steps, None)
            for frame, stop in enumerate(stops.tolist()):  # type: ignore[arg-type]
                if stop:
                    return
                yield codes[frame]

    def stops(self, sampled: mx.array, likeliest: mx.array) -> mx.array:
        """Whether each frame ends the speech. Codes are (frames, codebooks)."""
        found = mx.equal(
            mx.stack([likeliest, sampled] if self.facts.stop_on_sample else [likeliest]), self.facts.stop_code
        )
        if self.facts.stop_codebooks == "first":
            found = found[..., :1]
        return (found.all(axis=-1) if self.facts.stop_codebooks == "all" else found.any(axis=-1)).any(axis=0)

    def _steps(
        self, ids: Sequence[int], speaker: int, options: Options, key: mx.array
    ) -> Iterator[tuple[mx.array, mx.array]]:
        """Queues each step, and gives its codes and stops without waiting for them."""
        facts, stages = self.facts, self.stages
        slots = facts.stack * facts.codebooks
        memory = stages.encode(mx.array([list(ids)], mx.int32), 1 if options.cfg_scale == 1 else 2)
        caches = stages.new_caches()
        stages.prefill(mx.array([speaker]), memory, caches)
        prior = Prior(len(ids), facts.prior_floor, facts.prior_lookahead)
        codes = mx.full(slots, facts.start_code, mx.int32)
        sampling = options.temperature, options.top_k, options.cfg_scale
        refine = self._traces.get(sampling, partial(_refine, stages, slots, options))
        for position, made in enumerate(range(0, options.max_frames, facts.stack), facts.context):
            step = stages.step(codes, mx.array([position]), memory, prior.bias, caches)
            if options.attention_prior:
                prior.follow(step.alignment)
            allowed = self._allowed(made, options, prior)
            logits = _guided(step.logits, options.cfg_scale) + allowed
            key, own = mx.random.split(key)
            codes = refine(step.hidden, allowed, own) if options.local_transformer else _pick(logits, options, own)
            frames = codes.reshape(facts.stack, facts.codebooks)
            stops = self.stops(frames, mx.argmax(logits, axis=-1).reshape(frames.shape))
            mx.async_eval(frames, stops, prior.bias, prior.visits, key)
            yield frames, stops

    def _allowed(self, made: int, options: Options, prior: Prior) -> mx.array:
        if made < max(options.min_frames, 1):
            return self._sounds
        if not (self.facts.stop_follows_text and options.attention_prior):
            return self._either
        return mx.where(prior.at_end, mx.where(prior.visits >= _OVERSTAY, self._stop, self._either), self._sounds)


def _refine(
    stages: Stages, slots: int, options: Options, hidden: mx.array, allowed: mx.array, key: mx.array
) -> mx.array:
    """Picks a step's codes in turn, each knowing those before it."""
    caches = stages.new_local_caches()
    codes: list[mx.array] = []
    for slot, own in enumerate(mx.random.split(key, slots)):
        logits = stages.local_step(slot, hidden, codes[-1] if codes else None, caches)
        codes.append(_pick(_guided(logits, options.cfg_scale)[None] + allowed, options, own))
    return mx.concatenate(codes)


def _guided(logits: mx.array, scale: float) -> mx.array:
    return logits[0] if scale == 1 else scale * logits[0] + (1 - scale) * logits[1]


def _pick(logits: mx.array, options: Options, key: mx.array) -> mx.array:
    return choose(keep_top_k(logits, options.top_k) if options.temperature else logits, options.temperature, key)


def load(weights: Weights) -> Magpie:
    config = weights.bundle.read_json()
    return Magpie(MagpieModel(weights, config), config, weights.form.compiled)
