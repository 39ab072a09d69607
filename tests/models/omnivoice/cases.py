"""The inputs that OmniVoice and its reference are both given."""

import unicodedata
from pathlib import Path

import numpy as np
import soundfile
import soxr

from tests.models.f5_tts.cases import recording

NOISE_SEED = 7
RATE = 24_000
# Upstream's names for our options.
ARGUMENTS = {
    "steps": "num_step",
    "guidance": "guidance_scale",
    "temperature": "class_temperature",
    "position_temperature": "position_temperature",
    "layer_penalty": "layer_penalty_factor",
    "time_shift": "t_shift",
    "denoise": "denoise",
    "trim_silence": "postprocess_output",
}
# Piper's recordings with a pause between them, the rate to save them at, and a gain: above upstream's level, or below.
CLIPS = {"loud": (["one"], 24_000, 2.2), "quiet": (["one"], 16_000, 0.3), "long": (["two", "one", "two"], 44_100, 0.5)}
_TWO = "Close the window, please. It is getting cold in here, and the baby is asleep."
TRANSCRIPT = "The ferry leaves at noon."
TRANSCRIPTS = {"loud": TRANSCRIPT, "quiet": "渡轮 中午开", "long": f"{_TWO} {TRANSCRIPT} {_TWO[:-1]}"}
_SAMPLING = {"temperature": 0.8, "position_temperature": 2.0, "layer_penalty": 1.5, "time_shift": 0.5}
# A clip or none, the text, and options.
SPEECH = {
    "clone": ("loud", "Mind the [B EY1 S] drum [sigh].", {"language": "en"}),
    "quiet clip": ("quiet", "这批货打ZHE2出售（半价）。", {"language": "zh", "steps": 5, "instruct": "Female, 四川话"}),
    "long clip": ("long", "Nobody expected that.", {"steps": 3, "speed": 1.3, "denoise": False, "guidance": 3.5}),
    "design": (None, "[laughter] You got me there.", {"instruct": "男, british accent", "steps": 6, **_SAMPLING}),
    "automatic": (None, "नमस्ते दुनिया", {"language": "hi", "steps": 4, "guidance": 0.0, "position_temperature": 0.0}),
    "duration": ("loud", "Row on.", {"duration": 1.5, "steps": 4}),
    # Upstream cuts it at the same place, and its first part is the second's sample.
    "two segments": (
        None,
        "The tide had gone out, and the boats lay on their sides in the mud. We walked home along the old sea wall.",
        {"steps": 3, "pause": 0.1, "trim_silence": False},
    ),
}
AT_FULL_SIZE = {"clone": 3, "design": 3}  # and their rounds there, where each takes seconds
FRAMES = 40

SCHEDULES = [(total, steps, shift) for total in (8, 400, 6000) for steps in (1, 3, 16, 32, 50) for shift in (0.1, 1.0)]
# A transcript or none, the text, a language, and attributes.
PROMPTS = [
    ("", "Hello, world.", None, ""),
    ("Is it noon", "Yes [laughter]. It is [sigh][question-en] late.", "en", "MALE ,  elderly,"),
    ("你好", "我用 iPhone 打ZHE2（半价）。", "zh", "female, low pitch"),
    ("Fine!", "你好 [surprise-oh] 再见", "yue", "女，american accent"),
    ("今日は", "Good  day\tto you", "ja", "儿童，耳语，东北话"),
    ("नमस्ते।", "مَرْحَبًا بِالْعَـالَم ٣ 2024", "arb", "青年, very high pitch"),
    ("", "ሰላም 안녕 สวัสดี ქართული 𠀋 🎉 Ω", "am", " "),
]
SPEEDS = (1.0, 0.5, 1.7)
SILENCES = 30
SILENCE_RULES = [(200, 100, 200), (500, 100, 100)]  # a clip's and speech's: in the middle, before and after


def write_clip(name, folder):
    sources, rate, gain = CLIPS[name]
    parts = []
    for source in sources:
        samples, own_rate = recording(source)
        parts += [np.zeros(rate if parts else 0), soxr.resample(samples, own_rate, rate) * gain]
    path = Path(folder, f"{name}.wav")
    soundfile.write(path, np.pad(np.concatenate(parts), rate // 20).clip(-1, 1), rate, "PCM_16")
    return path


def options_at(name, full):
    return SPEECH[name][2] | ({"steps": AT_FULL_SIZE[name]} if full else {})


def codes(seed, codebooks, count, masked=0.0):
    """(1, frames, codebooks). `count` is the mask's id."""
    generator = np.random.default_rng(seed)
    shape = (1, FRAMES, codebooks)
    return np.where(generator.random(shape) < masked, count, generator.integers(count, size=shape)).astype(np.int32)


def bursts(seed):
    """Noise at levels around that of silence, in runs around the lengths that are kept."""
    generator = np.random.default_rng(seed)
    runs = [
        generator.standard_normal(generator.integers(1, RATE * generator.choice([0.05, 0.6, 1.6])), np.float32) * level
        for level in generator.choice([0, 0.001, 0.00316, 0.004, 0.1], generator.integers(1, 8)).tolist()
    ]
    return np.concatenate(runs)


def speech_samples():
    return soxr.resample(*recording("one"), RATE)[: FRAMES * 960] * 2


def old_characters():
    """Those below U+0600 or in every seventh place, of kinds that later versions of Unicode seldom change."""
    every = map(chr, [*range(0x600), *range(0x600, 0x21000, 7), 0x640])
    old = ((char, unicodedata.ucd_3_2_0.category(char)) for char in every)
    return [char for char, kind in old if kind in ("Lo", "Lu", "Ll", "Nd", "Sm", "Po") or char in " \u0301\u0640"]
