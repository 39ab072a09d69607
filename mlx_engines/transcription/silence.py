"""Where nobody speaks. Whisper invents words there, and its own no-speech token does not always say so."""

import numpy as np
from numpy.typing import NDArray

from mlx_engines.audio.clip import Samples
from mlx_engines.models.whisper.tokens import RATE, TICK

FRAME = RATE // 10

_BAND = slice(20, 400)  # 200 Hz to 4 kHz, which leaves out hum and rumble
_INAUDIBLE_DB = -85
_STEADY_DB = 4  # syllables rise further than this above the background
_BACKGROUND_DB = 20  # under the loudest frame
_FRAMES_TO_JUDGE = 10
_PAUSE_DB = 35  # under the loud ticks
_SHORTEST_PAUSE = 7  # ticks; the closure of a stop is shorter


def sounding(samples: Samples) -> NDArray[np.bool_]:
    """For each frame, whether it may hold speech. In doubt, it may."""
    frames = np.pad(samples, (0, -len(samples) % FRAME), mode="symmetric").reshape(-1, FRAME)
    taper = np.hanning(FRAME)
    spectrum = np.abs(np.fft.rfft(frames * taper)[:, _BAND])
    level = 10 * np.log10(2 * np.square(spectrum).sum(axis=1) / (FRAME * np.square(taper).sum()) + 1e-20)
    audible: NDArray[np.bool_] = level > _INAUDIBLE_DB
    if len(level) < _FRAMES_TO_JUDGE:
        return audible
    whole = level[: len(samples) // FRAME]  # a mirrored last frame has a kink, which is heard as a click
    steady = level < np.percentile(whole, 10) + _STEADY_DB
    if steady[: len(whole)].all():
        return np.zeros_like(audible)
    audible &= ~(steady & (level < level.max() - _BACKGROUND_DB))
    beside = np.pad(audible, 1)
    sustained = np.pad(audible & (beside[:-2] | beside[2:]), 2)
    # A frame by itself is a click, unless speech is one frame away: then it is a short word, such as "the".
    audible &= sustained[:-4] | sustained[2:-2] | sustained[4:]
    return audible


def pauses(samples: Samples) -> list[tuple[int, int]]:
    """From which tick to which clean speech is silent. Silence at either end counts however short it is."""
    power = samples[: len(samples) // TICK * TICK].reshape(-1, TICK).var(axis=1)
    if not power.any():
        return []
    is_quiet = power < np.percentile(power[power > power.max() * 1e-6], 95) * 10 ** (-_PAUSE_DB / 10)
    runs = np.flatnonzero(np.diff(is_quiet, prepend=False, append=False)).reshape(-1, 2).tolist()
    return [(start, end) for start, end in runs if end - start >= _SHORTEST_PAUSE or start == 0 or end == len(power)]
