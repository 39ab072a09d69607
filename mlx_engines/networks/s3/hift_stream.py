"""HiFT for a mel that arrives in pieces. The pitch, the phase and the noise go on across them."""

import itertools
from collections.abc import Iterator

import mlx.core as mx
import numpy as np

from mlx_engines.networks.s3.hift import Hift
from mlx_engines.networks.s3.torch_noise import TorchGenerator
from mlx_engines.nn.streaming import Carry

_NOISE_FRAMES = 16  # drawn at a time whatever the pieces are, so that they cannot change it


class HiftStream:
    """One utterance. The rows of a batch are equally long, and get the same noise."""

    def __init__(self, hift: Hift, key: mx.array) -> None:
        self.carry = Carry()
        self.lookahead = hift.stream_lookahead
        self._hift = hift
        phase_key, noise_key = mx.random.split(key)
        self._phase = np.zeros(hift.harmonics)
        if hift.sines == "running":  # the other two lose their offsets when they sample the phase once a frame
            self._phase[1:] = np.array(_offsets(hift.harmonics, phase_key))[1:]
        shape = (1, _NOISE_FRAMES * hift.hop, hift.harmonics)
        self._draws = _normal(shape, noise_key) if hift.noise_start is None else _fixed(shape, hift.noise_start)
        self._noise = mx.zeros((1, 0, hift.harmonics))

    def push(self, mel: mx.array, *, final: bool = False) -> mx.array:
        """The (batch, samples) that these (batch, frames, bands) complete. Evaluate `carry.held` with them."""
        hift, carry = self._hift, self.carry
        carry.final = final
        pitch = hift.pitch(mel.astype(mx.float32), carry)
        phases, self._phase = hift.advance(pitch, self._phase)
        noise = mx.tile(self._take_noise(pitch.shape[1] * hift.hop), (len(mel), 1, 1))
        return hift.stream(mel, hift.source(pitch, phases, noise, carry), carry)

    def _take_noise(self, samples: int) -> mx.array:
        blocks = -((self._noise.shape[1] - samples) // (_NOISE_FRAMES * self._hift.hop))
        noise = mx.concatenate([self._noise, *itertools.islice(self._draws, max(0, blocks))], axis=1)
        self._noise = noise[:, samples:]
        return noise[:, :samples]


def _offsets(harmonics: int, key: mx.array) -> mx.array:
    return mx.random.uniform(-0.5, 0.5, (harmonics,), key=key)


def _normal(shape: tuple[int, ...], key: mx.array) -> Iterator[mx.array]:
    while True:
        key, own = mx.random.split(key)
        yield mx.random.normal(shape, key=own)


def _fixed(shape: tuple[int, ...], start: int) -> Iterator[mx.array]:
    """CosyVoice 3's, which is uniform between 0 and 1."""
    generator = TorchGenerator(0)
    generator.skip(start)
    while True:
        yield mx.array(generator.rand(int(np.prod(shape))).reshape(shape))
