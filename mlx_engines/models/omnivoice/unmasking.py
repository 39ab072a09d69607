"""Choosing a segment's codes in rounds. Each scores all that are still masked, and keeps the surest."""

import math
from collections.abc import Iterator

import mlx.core as mx
import numpy as np

from mlx_engines.generation.guidance import guide
from mlx_engines.generation.sampling import keep_top_k, token_ids
from mlx_engines.models.omnivoice.config import Options
from mlx_engines.models.omnivoice.model import OmniVoice

_SAMPLED_SHARE = 0.1  # of the codes, the likeliest that a temperature chooses among
_EPSILON = 1e-10


def schedule(total: int, steps: int, shift: float) -> list[int]:
    """How many of `total` codes each round unmasks. A shift below 1 leaves more of them to the last rounds."""
    # Rounded at each stage as torch rounds, since the counts are rounded up.
    index, step = np.arange(steps + 1), float(np.float32(1 / steps))
    even = np.where(index < (steps + 1) // 2, index * step, 1 - (steps - index) * step).astype(np.float32)
    times = np.float32(shift) * even / (1 + np.float32(shift - 1) * even)
    done = np.minimum(np.ceil(total * np.diff(times.astype(np.float64))).cumsum(), total)
    return [int(count) for count in np.diff([0, *done[:-1], total])]


def unmask(model: OmniVoice, prompt: mx.array, frames: int, options: Options, key: mx.array) -> Iterator[mx.array]:
    """The codes (1, frames, codebooks) after each round, not yet evaluated. The host never needs to read them."""
    config = model.config
    codes = mx.full((1, frames, config.codebooks), config.mask, mx.int32)
    counts = schedule(codes.size, options.steps, options.time_shift)
    for count, own in zip(counts, mx.random.split(key, len(counts)), strict=True):
        if count:
            logits = guided_logits(model, prompt, codes, options.guidance)
            codes = reveal(codes, logits, count, config.mask, options, own)
            yield codes


def guided_logits(model: OmniVoice, prompt: mx.array, codes: mx.array, guidance: float) -> mx.array:
    """The unconditioned branch is the frames without the prompt."""
    frames = model.embed_codes(codes)
    conditioned = mx.concatenate([prompt, frames], axis=1)
    branches = model.backbone([conditioned, frames] if guidance else [conditioned])
    hidden = [branch[:, -codes.shape[1] :].astype(mx.float32) for branch in branches]
    # The head is linear, so guiding before it gives the same probabilities for half its work.
    return model.logits(guide(hidden[0], hidden[1], guidance) if guidance else hidden[0])


def reveal(codes: mx.array, logits: mx.array, count: int, mask: int, options: Options, key: mx.array) -> mx.array:
    """`codes`, with `count` more of them chosen."""
    code_key, position_key = mx.random.split(key)
    allowed = mx.where(token_ids(logits) == mask, -mx.inf, logits)
    confidence = allowed.max(axis=-1) - mx.logsumexp(logits, axis=-1)
    if options.temperature:
        likeliest = keep_top_k(allowed, math.ceil(_SAMPLED_SHARE * logits.shape[-1]))
        allowed = _perturbed(likeliest, options.temperature, code_key)
    chosen = mx.argmax(allowed, axis=-1).astype(mx.int32)

    scores = confidence - options.layer_penalty * token_ids(codes)  # so that earlier codebooks go first
    if options.position_temperature:
        scores = _perturbed(scores, options.position_temperature, position_key)
    scores = mx.where(codes == mask, scores, -mx.inf).reshape(-1)
    places = mx.argpartition(-scores, count - 1)[:count]
    return mx.put_along_axis(codes.reshape(-1), places, chosen.reshape(-1)[places], 0).reshape(codes.shape)


def _perturbed(scores: mx.array, temperature: float, key: mx.array) -> mx.array:
    """With Gumbel noise: taking the largest is then sampling at that temperature."""
    uniform = mx.random.uniform(shape=scores.shape, key=key)
    return scores - temperature * mx.log(_EPSILON - mx.log(uniform + _EPSILON))
