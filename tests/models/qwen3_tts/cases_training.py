"""What both sides of the comparison of training passes are given."""

from tests.models.qwen3_tts import cases

RATE = 24_000
TEXT = "The boat is in."
SECONDS = 1.3


def samples(seconds=SECONDS):
    return cases.clip(round(RATE * seconds), RATE)
