"""What a prompt holds of a voice: from a clip, or without one from the first sentences of the same text.

Version 2 can hear a voice as a reference, set apart before the text. Every version can continue one, which then comes
after the text and needs its transcript.
"""

from collections.abc import Mapping, Sequence
from functools import reduce

import mlx.core as mx
import numpy as np

from mlx_engines.audio.clip import Audio, Samples
from mlx_engines.audio.reader import resample
from mlx_engines.contract.job import Example
from mlx_engines.dsp.sinc import resample_as_torchaudio
from mlx_engines.g2p.models.voxcpm import joined
from mlx_engines.generation.prompts import PromptCache
from mlx_engines.models.voxcpm.model import VoxCpm
from mlx_engines.nn.residency import read_if_deferred
from mlx_engines.nn.streaming import Carry

# "reference" and "continued" are the language models' inputs; "tail" is the last patches of the latter.
Conditioning = Mapping[str, mx.array]

TAIL = {1: 2, 2: 3}  # by version, the patches that the VAE decodes before those that continue them
ENOUGH_SECONDS = 5  # of a voice, by upstream's advice
_BLOCK = 8  # patches that are encoded at once


def condition(model: VoxCpm, clip: Audio, has_transcript: bool) -> dict[str, mx.array]:
    config = model.config
    arrays = {}
    if config.version == 2:
        arrays["reference"] = inputs_of(model, patches_of(model, clip))
    if has_transcript:  # the padding goes first, so that no silence comes between the clip and what continues it
        patches = patches_of(model, clip, pads_start=True)
        arrays |= {"continued": inputs_of(model, patches), "tail": patches[-TAIL[config.version] :]}
    return arrays


def patches_of(model: VoxCpm, clip: Audio, *, pads_start: bool = False) -> mx.array:
    config = model.config
    rate = config.vae_encoder.sample_rate
    if config.version == 1:
        samples = resample_as_torchaudio(clip, rate, float32_phases=True)
    else:
        samples = resample(clip, rate).samples
        samples = np.pad(samples, (0, max(0, -(-len(clip.samples) * rate // clip.sample_rate) - len(samples))))
    spare = -len(samples) % (config.patch_size * model.vae_encoder.hop)
    return encode(model, np.pad(samples, (spare, 0) if pads_start else (0, spare)))


def encode(model: VoxCpm, samples: Samples) -> mx.array:
    """Whole patches of samples to (patches, frames, channels), in memory that does not grow with their number."""
    read_if_deferred(model.vae_encoder)
    size, carry, latents = _BLOCK * model.config.patch_size * model.vae_encoder.hop, Carry(), []
    for start in range(0, len(samples), size):
        latents.append(model.vae_encoder(mx.array(samples[None, start : start + size]), carry))
        mx.eval(latents[-1], carry.held)
    return mx.concatenate(latents, axis=1).reshape(-1, *model.patch_shape)


def inputs_of(model: VoxCpm, patches: mx.array) -> mx.array:
    return model.embed_patches(patches).swapaxes(0, 1)


def is_settled(model: VoxCpm, examples: Sequence[Example]) -> bool:
    patches = sum(len(example.frames) for example in examples)
    return patches * model.patch_samples >= ENOUGH_SECONDS * model.config.sample_rate


class InventedVoice:
    """The model makes up a new voice for every prompt that has none. So a text's first sentences become its clip."""

    def __init__(self, model: VoxCpm, examples: Sequence[Example]) -> None:
        self.examples = list(examples)
        self.transcript = reduce(joined, (example.tokens.phonemes for example in examples))
        self.prompts = PromptCache(model.lm, max_prompts=1)  # no other utterance can use its prompt
        patches = mx.array(np.concatenate([example.frames for example in examples]))
        inputs = inputs_of(model, patches)
        self.conditioning = {"continued": inputs, "tail": patches[-TAIL[model.config.version] :]}
        if model.config.version == 2:
            self.conditioning["reference"] = inputs
