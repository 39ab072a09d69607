"""Inputs that Fish's reference and our tests share."""

import numpy as np

TEXTS = (
    "The ferry leaves at dawn.",
    "[whisper][slow, low voice] Don't wake them... [laughing]",
    "<|speaker:0|>[excited] We won!\n<|speaker:1|>Did we?",
    "今天的天气很好，我们去 park 吧。",
    "Cafe\u0301 日本語のテスト 한국어 مرحبا 12345 🙂",
)
TRANSCRIPTS = ("A short clip.", "<|speaker:0|>And one more of them.")
LINES = ("Doors closing.", "Mind the gap.")
# name: the clips that it clones, its segments, its sampling and the seed of its draws. A top_k of 1 is greedy.
SAMPLING = {"temperature": 0.8, "top_p": 0.8, "top_k": 30}
SPEECHES = {
    "greedy": (0, LINES[:1], SAMPLING | {"top_k": 1}, 0),
    "cloned": (2, LINES[:1], SAMPLING, 1),
    "continued": (0, LINES, SAMPLING | {"temperature": 0.3}, 2),
}
NUCLEI = ((0.8, 30), (0.9, 300), (0.1, 30), (0.99, 5))  # top_p and top_k
LONG, HEARD = 150, 5  # frames given to the codec, and those whose audio is kept
TIMED = 108  # frames in the training step that is timed: five seconds
KEPT_FRAMES, KEPT_LOGITS = slice(None, None, 4), slice(None, None, 64)


def speeches(full):
    """Whether a speech ends by itself is chance, and only one that does is continued."""
    return [name for name in SPEECHES if not full or name != "continued"]


def frame_limit(name, full):
    return 4 if full else 40 if name == "continued" else 12


def clip(index, samples):
    """A gliding, noisy tone at 44.1 kHz."""
    time = np.arange(samples) / 44100
    tone = np.sin(2 * np.pi * (140 + 90 * index + 60 * np.sin(7 * time)) * time) * (0.25 + 0.15 * np.sin(23 * time))
    return (tone + 0.1 * np.random.default_rng(index).standard_normal(samples)).astype(np.float32)


def clips(full):
    """The small twin's second one is longer than both windows of the encoder."""
    return [clip(index, samples) for index, samples in enumerate((45000, 45056) if full else (45000, 135 * 2048))]


def codes(frames):
    """(frames, codebooks). A few residual codes lie past their codebook, as the fast model's can."""
    drawn = np.random.default_rng(frames).integers(0, [4096] + [1100] * 9, (frames, 10))
    return drawn.astype(np.int32)


def uniform(seed, draw, size):
    """The noise of a speech's `draw`-th sample. The slow model's is by code, with the stop token's last."""
    return np.random.default_rng([seed, draw]).uniform(1e-6, 1 - 1e-6, size).astype(np.float32)


def sampler_logits():
    """From flat to so peaked that the likeliest token alone passes any top_p."""
    return (np.random.default_rng(5).standard_normal((24, 300)) * np.geomspace(0.3, 30, 24)[:, None]).astype("f")
