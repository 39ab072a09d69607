"""Whisper's rules for decoding with timestamps."""

import math

import mlx.core as mx
import numpy as np

from mlx_engines.models.whisper.config import Config


class Rules:
    """They rule out logits. All of it is computed on the device, so that a step need not wait for the last."""

    def __init__(self, config: Config, size: int) -> None:
        self.first_timestamp = config.first_timestamp
        self.ids = ids = mx.arange(size)
        self.is_time, self.is_text = ids >= config.first_timestamp, ids < config.end
        suppressed = mx.array(np.isin(np.arange(size), config.suppressed).tolist())
        self.never = suppressed | ((ids > config.end) & ~self.is_time)
        self.not_first = ~self.is_time | (ids > config.first_timestamp + config.latest_first_timestamp)
        mx.eval(self.is_text, self.never, self.not_first)

    def first(self, logits: mx.array) -> mx.array:
        return mx.where(self.not_first, -math.inf, logits)

    def next(self, logits: mx.array, before: mx.array, last: mx.array, time: mx.array) -> mx.array:
        """`before` and `last` are the last two tokens, and `time` the latest timestamp."""
        timed = last >= self.first_timestamp
        opened = timed & (before >= self.first_timestamp)
        closed = timed & ~opened
        # Text follows a segment's start; another start, or the end, follows its end. Time never runs backwards.
        too_early = self.ids < mx.where(closed, time, time + 1)
        logits = mx.where(
            self.never | (self.is_time & (opened | too_early)) | (self.is_text & closed), -math.inf, logits
        )
        # Timestamps share out their probability, so together they are weighed against the best word.
        is_due = mx.logsumexp(logits[self.first_timestamp :]) > logits[: self.first_timestamp].max()
        return mx.where(is_due & ~self.is_time, -math.inf, logits)
