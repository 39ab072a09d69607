"""Resemble's Perth watermark, as a stream: a small network nudges the spectrum's magnitudes below 2 kHz."""

import math
from collections.abc import Callable, Iterable, Iterator

import mlx.core as mx
import numpy as np
from mlx import nn

from mlx_engines.audio.clip import Audio, Samples
from mlx_engines.audio.reader import resample_blocks
from mlx_engines.dsp.istft import overlap_add
from mlx_engines.dsp.spectrum import power, stft
from mlx_engines.nn.activations import leaky_relu
from mlx_engines.nn.conv import Conv1d
from mlx_engines.nn.streaming import Carry
from mlx_engines.nn.weights import Weights
from mlx_engines.runtime import stages

_RATE, _FFT, _HOP = 32_000, 2048, 320
_FLOOR, _RANGE = -180, 195  # decibels; a level is 0 at the floor and 1 at the top of the range
# Upstream spares the frames whose mean level is under 5% of the loudest frame's, which a stream cannot know. With
# speech's loudest at about 0.75, either rule spares digital silence (under -170 dB) and nothing else.
_SILENT = 0.05 * 0.75


class Perth(nn.Module):
    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.convs = [Conv1d(conv) for conv in weights]
        self.lookahead = (sum(conv.lookahead for conv in self.convs) * _HOP + _FFT) / _RATE  # seconds

    def mark(self, chunks: Iterable[Samples], rate: int, length: int | None = None) -> Iterator[Samples]:
        """As many samples as came in, though in other chunks. Knowing their `length` saves a wait for the device."""
        received = sent = 0
        ended = False

        def counted() -> Iterator[Audio]:
            nonlocal received, ended
            for chunk in chunks:
                received += len(chunk)
                ended = received == length
                yield Audio(chunk, rate)
            ended = True

        stretches = _whole_frames(resample_blocks(counted(), _RATE), lambda: ended)
        for block in resample_blocks(self._mark(stretches), rate):
            samples = block.samples[: received - sent]
            sent += len(samples)
            yield samples
        yield np.zeros(received - sent, np.float32)  # the transform drops what does not fill a hop

    def __call__(self, spectrum: mx.array, carry: Carry) -> mx.array:
        """A complex spectrum, (batch, frames, bins), to the marked float32 samples that those frames complete."""
        level = (10 * mx.log10(mx.maximum(power(spectrum), 10 ** (_FLOOR / 10))) - _FLOOR) / _RANGE
        bins = self.convs[-1].weight.shape[0]
        x = level[..., :bins]
        for conv in self.convs[:-1]:
            x = leaky_relu(conv(x, carry), 0.01)
        sounding = level.mean(axis=-1, keepdims=True) > _SILENT
        spectrum, sounding, change = carry.align("perth", spectrum, sounding, self.convs[-1](x, carry))
        if not spectrum.size:
            return mx.zeros((len(spectrum), 0))
        gain = mx.exp(change * sounding * (_RANGE / 20 * math.log(10)))
        marked = mx.concatenate([spectrum[..., :bins] * gain, spectrum[..., bins:]], axis=-1)
        return overlap_add("perth", mx.fft.irfft(marked), _HOP, carry)

    def _mark(self, stretches: Iterable[tuple[Samples, bool]]) -> Iterator[Audio]:
        carry = Carry()
        for samples, carry.final in stretches:
            marked = self(stft(mx.array(samples)[None], _FFT, _HOP, padding=0), carry)
            mx.eval(marked, carry.held)
            stages.ended("watermark")
            yield Audio(np.array(marked)[0], _RATE)


def _whole_frames(blocks: Iterable[Audio], ended: Callable[[], bool]) -> Iterator[tuple[Samples, bool]]:
    """Overlapping stretches of the signal, mirrored at its ends, each with whether it is the last.

    What the resampler gives after its input has `ended` joins the last stretch, which saves a wait for the device.
    """
    held, half = np.zeros(0, np.float32), _FFT // 2
    mirror = half
    for block in blocks:
        held = np.concatenate([held, block.samples])
        if len(held) >= _FFT and not ended():
            held, mirror = np.pad(held, (mirror, 0), "reflect"), 0
            yield held, False
            held = held[((len(held) - _FFT) // _HOP + 1) * _HOP :]
    if len(held):
        yield np.pad(held, (mirror, half), "reflect"), True
