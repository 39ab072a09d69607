"""Another speed at the same pitch, by FFmpeg's `atempo`."""

import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain

import av
import numpy as np

from mlx_engines.audio.clip import Audio, Samples

_FRAME = 512  # the filter gets these whatever the blocks' sizes, so that those cannot change the result


def stretch(audio: Audio, speed: float) -> Audio:
    samples = [block.samples for block in stretch_blocks([audio], speed)]
    return Audio(np.concatenate(samples), audio.sample_rate)


def stretch_blocks(blocks: Iterable[Audio], speed: float) -> Iterator[Audio]:
    """For consecutive blocks of one rate. The whole lasts their length divided by `speed`. A block may be empty."""
    unread = iter(blocks)
    if (first := next(unread, None)) is None:
        return
    tempo, rate = _Tempo(speed, first.sample_rate), first.sample_rate
    taken = given = 0
    for block in chain([first], unread):
        made = tempo.feed(block.samples)
        taken, given = taken + len(block.samples), given + len(made)
        yield Audio(made, rate)
    # Silence pushes the end out. The filter's own flush drops some of it, and all of a very short sound.
    tail, missing = np.zeros(0, np.float32), round(taken / speed) - given
    while len(tail) < missing:
        tail = np.concatenate([tail, tempo.feed(np.zeros(_FRAME, np.float32))])
    yield Audio(tail[:missing], rate)


class _Tempo:
    def __init__(self, speed: float, rate: int) -> None:
        # One filter cannot go below 0.5, and above 2 it skips samples instead of blending them.
        stages = max(1, math.ceil(abs(math.log2(speed))))
        self._graph, self._rate = av.filter.Graph(), rate
        self._graph.link_nodes(
            self._graph.add_abuffer(sample_rate=rate, format="flt", layout="mono"),
            *(self._graph.add("atempo", str(speed ** (1 / stages))) for _ in range(stages)),
            self._graph.add("abuffersink"),
        ).configure()
        self._held = np.zeros(0, np.float32)

    def feed(self, samples: Samples) -> Samples:
        joined = np.concatenate([self._held, samples], dtype=np.float32)
        whole, self._held = np.split(joined, [len(joined) - len(joined) % _FRAME])
        made = [np.zeros(0, np.float32)]
        for own in whole.reshape(-1, 1, _FRAME):
            frame = av.AudioFrame.from_ndarray(own, format="flt", layout="mono")
            frame.sample_rate = self._rate
            self._graph.push(frame)
            with suppress(av.BlockingIOError):
                while isinstance(pulled := self._graph.pull(), av.AudioFrame):
                    made.append(pulled.to_ndarray()[0])
        return np.concatenate(made)
