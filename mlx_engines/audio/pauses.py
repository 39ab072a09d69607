"""Cutting a long recording where it is quietest."""

from collections.abc import Iterator

import numpy as np

from mlx_engines.audio.clip import Audio

# A cut falls on a multiple of this, which is whole frames of a model that has 25 or 50 in a second.
_FRAMES_IN_A_SECOND = 25
_PAUSE_FRAMES = 6  # longer than the closure of a stop consonant


def cut_at_pauses(audio: Audio, max_seconds: float) -> Iterator[Audio]:
    """Pieces that join to the recording. If there are several, each lasts from a third of the limit to all of it."""
    samples, rate = audio.samples, audio.sample_rate
    most = int(max_seconds * _FRAMES_IN_A_SECOND)
    least, edges = most // 3, np.arange(most + 1) * rate // _FRAMES_IN_A_SECOND
    while len(samples) > max_seconds * rate:
        last = min(most, len(samples) * _FRAMES_IN_A_SECOND // rate - least)
        energy = np.add.reduceat(np.square(samples[: edges[last]]), edges[least:last])
        quietest = np.convolve(energy, np.ones(_PAUSE_FRAMES), "valid").argmin()
        cut = edges[least + quietest + _PAUSE_FRAMES // 2]
        yield Audio(samples[:cut], rate)
        samples = samples[cut:]
    yield Audio(samples, rate)
