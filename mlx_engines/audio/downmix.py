"""Several channels to one."""

import numpy as np

from mlx_engines.audio.clip import Samples

# The power of the channels' sum over the sum of their powers: 1 if they are unrelated, and 0 if they are opposite.
_CANCELLING = 0.1
_RECOVERED = 0.5


class Downmix:
    """The mean of consecutive blocks' channels; or, while they cancel each other, the loudest alone."""

    def __init__(self) -> None:
        self._alone: int | None = None

    def __call__(self, block: Samples) -> Samples:
        channels = block.shape[1]
        if channels == 1:
            return block[:, 0]
        rows = np.ascontiguousarray(block.T, np.float64)
        mean, powers = rows.mean(axis=0), rows.var(axis=1)
        # Two thresholds, and one channel kept throughout, since each switch is a click.
        if mean.var() * channels**2 >= powers.sum() * (_CANCELLING if self._alone is None else _RECOVERED):
            self._alone = None
            mono: Samples = mean.astype(np.float32)
            return mono
        if self._alone is None or powers[self._alone] < powers.max() / 4:
            self._alone = int(powers.argmax())
        return block[:, self._alone]
