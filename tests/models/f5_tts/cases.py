"""The inputs that F5-TTS and its reference are both given."""

from pathlib import Path

import numpy as np
import soundfile
import soxr

NOISE_SEED = 7
_PIPER = Path(__file__).parents[1] / "whisper" / "expected"
# A recording of Piper's, the rate to save it at, and a gain: one is above upstream's target level, and one below.
CLIPS = {"loud": ("one", 24_000, 2.2), "quiet": ("one", 16_000, 0.3), "long": ("two", 44_100, 0.5)}
TRANSCRIPT = "The ferry leaves at noon."
_LONG_TRANSCRIPT = "Close the window, please. It is getting cold in here, and the baby is asleep"
# A clip, its transcript, the text, and options.
SPEECH = {
    "english": ("loud", TRANSCRIPT, "Mind the well-known step.", {}),
    "mandarin": ("quiet", "渡轮中午开。", "你好，我不要一个iPhone。", {"steps": 7, "speed": 1.3}),
    "short": ("loud", "Is it noon yet?", "Oh no.", {"steps": 3, "guidance": 0.0, "sway": 0.0}),
    "long clip": ("long", _LONG_TRANSCRIPT, "Nobody expected that.", {"steps": 2, "guidance": 3.5, "sway": 0.5}),
}
# A clip, the text, spans, and options.
EDITS = {
    "edit": ("quiet", "The barge sails at noon.", [(0.3, 0.62)], {"steps": 5}),
    "edit lengths": (
        "loud",
        "A ferry 今天 leaves now.",
        [(0, 0.2, 0), (0.6, 0.6, 0.35), (1.1, 1.6, 0.3)],
        {"steps": 4},
    ),
}
FULL_STEPS = 2  # at full size, where 32 would take an hour
SCHEDULES = [(steps, sway) for steps in (1, 3, 5, 6, 7, 10, 12, 16, 32, 50) for sway in (-1.0, 0.0, 0.4)]
# What a training pass drops of its conditions, and the two draws that make it do so.
DROPS = {"nothing": (0.9, 0.9), "audio": (0.1, 0.9), "both": (0.9, 0.1)}
TIMED = 469  # frames in the training step that is timed: five seconds
FRAMES, TIME = 48, 0.37
IDS = [30, 5, 12, 0, 70, 800, 0, 1200, 9]
TEXTS = [
    "Wait... it's a well-known fact (or so they say); e.g. the U.S.A. isn't “small”.",
    "AT&T sold 3.14% more C++ books:see ‘a_b’, 50%off--today!",
    "über café, naïve; привет мир",
    "我们不是一个人，你好吗？一起去银行，行不行……",
    "我用iPhone-15和T恤，卡拉OK很好。Hello你好 world",
    "老虎很好，小雨也不对，二〇二四年第一次一定要了解。",
    "こんにちは ㄅㄆ 㐀 ½ x\ty 😀",
]


def recording(name):
    return soundfile.read(_PIPER / f"whisper-{name}.flac", dtype="float32")


def write_clip(name, folder):
    """With silence around it, and a whole number of hundredths of a second long: upstream trims by those."""
    source, rate, gain = CLIPS[name]
    samples, own_rate = recording(source)
    samples = np.pad(soxr.resample(samples, own_rate, rate) * gain, rate // 10)
    path = Path(folder, f"{name}.wav")
    soundfile.write(path, samples[: len(samples) // (rate // 50) * (rate // 50)].clip(-1, 1), rate, "PCM_16")
    return path


def values(seed, *shape):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def options_at(options, full):
    return options | {"steps": FULL_STEPS} if full else options


def thinned(array, size=1200):
    """An even sample of a large output, for committing."""
    flat = np.asarray(array).reshape(-1)
    return flat[np.unique(np.linspace(0, flat.size - 1, size).astype(int))]
