"""What both sides are given."""

from dataclasses import dataclass, field

import numpy as np

from tests.models.chatterbox.cases import speech

STRIDE = 97  # one in this many samples is committed
TIE = 1e-4  # of a level: about what T1 allows before rounding
STEPS = range(2, 51)
TEXTS = [
    "The boat is on the tide.",
    "你好，世界。中文 世界 你好",
    " spaces \t and\nlines",
    "(a calm voice)Sailing [laughing] {HH AH0 L OW1} {ni3}{hao3}",
    "It costs 12 € in a café 😀 ໄທ",
    "no <|audio_start|> or <|ref_audio_end|> here",
]


@dataclass(frozen=True)
class Sample:
    sentences: tuple[str, ...]
    clip: tuple | None = None  # its rate and its length in seconds
    transcript: str | None = None
    options: dict = field(default_factory=dict)
    lora: bool = False


_TWO = ("The boat is on.", "Oh, the tide.", "Row.")
_FIRST = {
    "alone": Sample(("The tide is out.",)),
    "continued": Sample(("Row on.",), (22_050, 2.1), "The boat is in.", {"cfg_scale": 1.4, "steps": 5}),
    "one voice": Sample(_TWO),
    "lora": Sample(("你好，世界。",), (16_000, 1.3), "你好", lora=True),
}
SAMPLES = {
    "2": _FIRST
    | {
        "reference": Sample(("Row on.",), (44_100, 1.7)),
        "designed": Sample(_TWO[:2], options={"instruct": "an old man, slow"}),
        "instructed": Sample(
            ("Row on.",), (16_000, 1.5), "The boat.", {"instruct": "sad", "steps": 50, "max_frames": 3}
        ),
        "across languages": Sample(("你好。",), (24_000, 1.2), "The boat.", {"cross_lingual": True, "cfg_scale": 1}),
    },
    "1.5": _FIRST,
    "0.5b": _FIRST,
}
# A full twin takes a minute for a second of speech.
FULL = {"continued": Sample(("Row on.",), (22_050, 1.5), "The boat is in.", {"max_frames": 3})}


def clip(rate, seconds):
    """Speech from end to end, so that no silence is trimmed from it."""
    return speech(16_000, "one", "two", "spanish")[3000:][: round(rate * seconds)]


def noise(shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)
