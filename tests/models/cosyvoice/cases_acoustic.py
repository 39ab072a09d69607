"""What the flows and vocoders are given, here and in the reference."""

import numpy as np

from tests.support.values import normal

# Prompt tokens and speech tokens. The first prompt ends two tokens into a chunk, which is inside the look-ahead.
FLOWS = {"prompted": (52, 57), "unprompted": (0, 30)}
SPEEDS = (0.7, 1.3)
FRAMES = 40  # of the vocoders' mel
LONG = 1500  # frames of pitch for the source alone
OFFSETS = np.linspace(-0.4, 0.45, 9, dtype=np.float32)  # of version 1's harmonics, in cycles


def flow_inputs(prompt, speech):
    """The prompt's tokens, its mel, the speaker's vector, and the speech tokens."""
    tokens = np.random.default_rng(prompt).integers(6561, size=prompt + speech).tolist()
    return tokens[:prompt], normal("prompt", (1, 2 * prompt, 80)), normal("speaker", (1, 192)), tokens[prompt:]


def mel(frames=FRAMES):
    return normal("mel", (1, frames, 80))


def long_pitch():
    """(1, frames, 1), with stretches on both sides of the threshold of voicing."""
    frames = np.arange(LONG)
    pitch = np.where(frames % 100 < 80, 180 + 70 * np.sin(frames / 9), 10 + np.sin(frames))
    return pitch.astype(np.float32)[None, :, None]


def source_noise():
    """Draws of any sizes from this join into the same (samples, harmonics)."""
    generator = np.random.default_rng(9)
    return lambda shape: generator.standard_normal(shape, np.float32)
