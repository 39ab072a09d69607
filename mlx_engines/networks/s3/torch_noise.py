"""What torch's CPU generator draws after `manual_seed`. CosyVoice 2 and 3 speak from noise that is fixed that way."""

import numpy as np

_BLOCK = 16  # torch makes normal values this many at a time
_MANTISSA = 2**24


class TorchGenerator:
    """Both torch and NumPy's `RandomState` are the Mersenne Twister, seeded alike. A float32 takes one of its words."""

    def __init__(self, seed: int) -> None:
        self._twister = np.random.RandomState(seed)

    def skip(self, count: int) -> None:
        self._words(count)

    def rand(self, count: int) -> np.ndarray:
        return np.asarray((self._words(count) & (_MANTISSA - 1)) / _MANTISSA, np.float32)

    def randn(self, count: int) -> np.ndarray:
        """By Box and Muller's method: the first half of a block gives the radii, and the second the angles."""
        if count % _BLOCK:
            raise ValueError(f"torch draws {count} normal values in another way than a multiple of {_BLOCK}")
        uniform = self.rand(count).reshape(-1, 2, _BLOCK // 2)
        radius, angle = np.sqrt(-2 * np.log(1 - uniform[:, 0])), np.float32(2 * np.pi) * uniform[:, 1]
        return np.hstack([radius * np.cos(angle), radius * np.sin(angle)]).reshape(-1)

    def _words(self, count: int) -> np.ndarray:
        return self._twister.randint(2**32, size=count, dtype=np.uint32)
