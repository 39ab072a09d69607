"""The inputs that both sides give to the networks around the GPT."""

from pathlib import Path

import numpy as np
import soundfile

from tests.support.values import normal

# Piper's speech, as (rate, seconds). Played faster than its own 16 kHz, it fills the band.
# At 16 kHz the first has an odd number of filter-bank frames. The last is longer than versions 2 and 2.5 listen.
CLIPS = {"odd": (44_100, 1.51), "even": (32_000, 1.5), "long": (24_000, 15.3)}
CODE_COUNTS = range(1, 1816)  # up to the GPT's last position
SPEEDS = (1.0, 0.8, 1.3)
# The prompt's frames, the codes, the speed, the steps and the guidance.
FLOWS = {"default": (43, 9, 1.0, 25, 0.7), "unguided": (3, 5, 1.3, 3, 0.0), "long": (700, 75, 0.8, 1, 0.7)}
NOISE_SEED = 5
MOST_VALUES = {"small": 1000, "full": 10**7}  # that are compared, of one output


def clip(name):
    rate, seconds = CLIPS[name]
    folder = Path(__file__).parents[1] / "whisper/expected"
    takes = [soundfile.read(folder / f"whisper-{own}.flac", dtype="float32")[0] for own in ("one", "two", "spanish")]
    return np.resize(np.concatenate(takes), round(rate * seconds)), rate


def values(name, *shape):
    return normal(f"indextts {name}", shape)


def codes(count):
    return np.random.default_rng(count).integers(8192, size=(1, count), dtype=np.int32)


def voice(version, frames, width):
    """What listening would give."""
    count = max(1, round(frames / 1.72))
    own = {"codes": codes(count)} if version == "2" else {"features": values("features", 1, count, width)}
    return own | {"mel": values("prompt", 1, frames, 80) * 2 - 4, "style": values("style", 1, 192)}


def vocoder_input(version, width):
    """Loud enough to be clipped, and longer than the vocoder's reach to both sides."""
    return 2 * values("vocoded", 1, 21 if version == "1.5" else 83, width)


def thinned(x, most):
    """Some of the values, evenly, with all of the first and the last position."""
    x = np.asarray(x)
    flat, edge = x.reshape(-1), x.shape[-1] if x.ndim > 2 else 64
    step = next(own for own in range(max(1, flat.size // most), flat.size + 2) if np.gcd(own, 30) == 1)
    return np.concatenate([flat[:edge], flat[::step], flat[-edge:]])
