"""The multilingual model's guard. Three of its heads follow the text, and tell when speech may, or must, stop."""

import mlx.core as mx

from mlx_engines.models.chatterbox.t3 import STOP

HEADS = ((12, 15), (13, 11), (9, 2))  # layer and head
_CERTAIN = 2.0**15
_LINGERING = 5  # frames' worth of attention, once the text is finished


class AlignmentGuard:
    """One utterance's. Its state stays on the device, so that it adds no wait to a step."""

    def __init__(self, text_length: int) -> None:
        self.length, self.step = text_length, 0
        self.position = mx.array(0, mx.int32)
        self.finished = self.cut_short = mx.array(False)
        self.on_the_end, self.looked_back = mx.zeros((min(3, text_length),)), mx.array(0.0)
        self.previous = mx.array(-1, mx.int32)

    @property
    def state(self) -> list[mx.array]:
        return [self.position, self.finished, self.cut_short, self.on_the_end, self.looked_back]

    def __call__(self, logits: mx.array, attention: mx.array, last_token: mx.array) -> mx.array:
        """`attention` is the heads' mean over the text's tokens, in the step that gave `logits`."""
        attention = attention * (mx.arange(self.length) <= self.step)
        self.on_the_end = self.on_the_end + self.finished * attention[-3:]
        if self.length > 5:
            self.looked_back = self.looked_back + self.finished * attention[:-5].max()
        looking_at = mx.argmax(attention).astype(mx.int32)
        jump = looking_at - self.position
        self.position = mx.where((jump > -4) & (jump < 7), looking_at, self.position)
        self.finished = self.finished | (self.position >= self.length - 3)
        stuck = (last_token == self.previous) & (self.step >= 2)
        self.cut_short = stuck & ~self.finished
        self.previous, self.step = last_token, self.step + 1
        is_stop = mx.arange(logits.shape[-1]) == STOP
        if self.length > 5:
            logits = mx.where(is_stop & (looking_at < self.length - 3), -_CERTAIN, logits)
        must_stop = stuck | (self.on_the_end.max() >= _LINGERING) | (self.looked_back > _LINGERING)
        return mx.where(must_stop, mx.where(is_stop, _CERTAIN, -_CERTAIN), logits)
