"""The inputs that GPT-SoVITS and its reference are both given."""

import numpy as np
import soxr

from tests.models.f5_tts.cases import recording

RATE = 44_100
NOISE_SEED = 7
# Phone ids, then spans: a count of phones, and for Mandarin BERT's ids and each character's phones.
TRANSCRIPT = ([3, 227, 167, 158, 119, 51, 12, 63, 3], [(1,), (4, (101, 872, 1962, 102), (2, 2)), (4,)])
TEXT = ([245, 168, 1, 320, 132, 77, 35, 62, 3], [(5, (101, 686, 117, 4518, 102), (2, 1, 2)), (4,)])
SPEED = 1.3  # at which upstream's rounding leaves the last of eleven tokens' features at zero
SAMPLING = [(15, 1.0, 1.0, 1.35), (40, 0.6, 0.6, 1.35), (1025, 0.01, 1.0, 1.0), (5, 0.9, 1.7, 2.0)]
# The reference prompt's frames and the new ones: both sides of every limit on a window.
WINDOWS = [(120, 1320), (560, 1010)]
# For each side's own front end: a transcript and a text. Their clip is `speech`, whose words are the English ones.
TEXTS = {
    "en": (
        "The ferry leaves at noon. Close the window, please. It is getting cold in here, and the baby is asleep.",
        "Nobody expected the ferryman's bridge to last.",
    ),
    "ja": ("今日はいい天気ですね", "駅まで歩いて行きましょう。"),
    "zh": ("今天天气很好", "请在银行这儿等一会儿。"),
}
TRAINING_PHONES = ([*TRANSCRIPT[0], *TEXT[0]], [*TRANSCRIPT[1], *TEXT[1]])
# For a flow's loss: the time, the frames of the prompt, and a shortcut's step or zero.
DRAWS = {"plain": (0.375, 70, 0), "shortcut": (0.75, 20, 1 / 8), "least": (0.25, 0, 1 / 128)}


def clip(number=0):
    """Gliding harmonics in bursts, over noise."""
    time = np.arange(int((3.05 + number / 4) * RATE)) / RATE
    phase = 2 * np.pi * np.cumsum(140 + 70 * number + 50 * np.sin(5 * time)) / RATE
    voice = sum(np.sin(k * phase) * (1 + np.sin(7 * time + k)) / k for k in range(1, 20))
    return (0.1 * voice * (0.6 + 0.4 * np.sin(11 * time)) + 0.02 * values(number, len(time))).astype(np.float32)


def speech():
    """Two recordings of Piper's with a pause between them: 8 s, which outlasts every window's prompt."""
    (first, rate), (second, _) = recording("one"), recording("two")
    return soxr.resample(np.concatenate([np.pad(first, (0, rate // 2)), second]), rate, RATE)


def values(seed, *shape):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def tokens(seed, count):
    return np.random.default_rng(seed).integers(1024, size=count).astype(np.int32)


def steps(version, full):
    """None is the version's own. At full size two steps show the sampler, where 32 would take minutes."""
    return 2 if full and version in ("v3", "v4", "v5dev") else None


def thinned(array, size=1500):
    """An even sample of a large output, for committing."""
    flat = np.asarray(array).reshape(-1)
    return flat[np.unique(np.linspace(0, flat.size - 1, size).astype(int))]
