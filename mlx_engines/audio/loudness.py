"""Speech brought to a loudness (ITU-R BS.1770) in one pass, by FFmpeg's meter and limiter."""

from collections.abc import Hashable, Iterator
from dataclasses import replace
from fractions import Fraction

import av
import numpy as np
import soxr
from av.filter import Graph

from mlx_engines.audio.clip import Audio, Samples

CEILING = 10 ** (-2 / 20)  # of true peaks: it leaves room for a lossy codec's overshoot
_OVERSAMPLING = 4  # shows the peaks between samples
_SILENT = -70.0  # LUFS: the standard's absolute gate
_WINDOW = 0.4  # seconds: the standard's gating block
_MOST_GAIN = 30.0  # dB: what needs more is noise
_LIMITER_ROUNDS = 6
_CLOSE_ENOUGH = 0.1  # LU


class Leveller:
    """A segment gets the gain that its voice has needed so far, so a quiet line stays quieter than a loud one."""

    def __init__(self, target: float) -> None:
        self._target = target
        self._meters: dict[Hashable, _Meter] = {}

    def level(self, segment: Audio, voice: Hashable) -> Audio:
        if not segment.samples.any():
            return segment
        if voice not in self._meters:
            self._meters[voice] = _Meter(segment.sample_rate)
        loudness = self._meters[voice].add(segment.samples)
        gain = min(self._target - loudness, _MOST_GAIN) if loudness > _SILENT else 0.0
        return replace(segment, samples=_under_the_ceiling(_amplified(segment.samples, gain), segment.sample_rate))


class _Meter:
    def __init__(self, rate: int) -> None:
        self._graph, self._rate = _filter(rate, "ebur128", "metadata=1"), rate
        self._loudness = _SILENT

    def add(self, samples: Samples) -> float:
        """The integrated loudness of all so far. A pause follows, which completes the blocks that hold the end."""
        self._graph.push(_frame(np.pad(samples, (0, round(_WINDOW * self._rate))), self._rate))
        for frame in _pulled(self._graph):
            self._loudness = float(frame.metadata.get("lavfi.r128.I", self._loudness))
        return self._loudness


def _under_the_ceiling(samples: Samples, rate: int) -> Samples:
    """The loudness that limiting takes is made up for."""
    fine = soxr.resample(samples, rate, _OVERSAMPLING * rate)
    if max(np.abs(fine).max(), np.abs(samples).max()) <= CEILING:
        return samples
    wanted, gain = _Meter(rate).add(samples), 0.0
    for _ in range(_LIMITER_ROUNDS):
        limited = _limited(_amplified(fine, gain), rate)
        if (lost := wanted - _Meter(rate).add(limited)) < _CLOSE_ENOUGH:
            break
        gain += lost
    return limited


def _limited(fine: Samples, rate: int) -> Samples:
    """From the oversampled rate to `rate`."""
    graph = _filter(_OVERSAMPLING * rate, "alimiter", f"limit={CEILING}:level=0:latency=1")
    graph.push(_frame(fine, _OVERSAMPLING * rate))
    graph.push(None)
    limited = np.concatenate([frame.to_ndarray()[0] for frame in _pulled(graph)]).astype(np.float32)
    samples: Samples = soxr.resample(limited, _OVERSAMPLING * rate, rate)
    return samples.clip(-CEILING, CEILING)  # the resampler's ripple


def _amplified(samples: Samples, decibels: float) -> Samples:
    return samples * np.float32(10 ** (decibels / 20))


def _filter(rate: int, name: str, options: str) -> Graph:
    graph = Graph()
    source = graph.add_abuffer(sample_rate=rate, format="flt", layout="mono", time_base=Fraction(1, rate))
    graph.link_nodes(source, graph.add(name, options), graph.add("abuffersink")).configure()
    return graph


def _frame(samples: Samples, rate: int) -> av.AudioFrame:
    frame = av.AudioFrame.from_ndarray(samples[None].astype(np.float32), format="flt", layout="mono")
    frame.sample_rate, frame.pts = rate, 0
    return frame


def _pulled(graph: Graph) -> Iterator[av.AudioFrame]:
    while True:
        try:
            frame = graph.pull()
        except (av.BlockingIOError, av.EOFError):
            return
        assert isinstance(frame, av.AudioFrame)
        yield frame
