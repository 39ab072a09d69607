"""What IndexTTS exports to CoreML: BigVGAN."""

import mlx.core as mx
from mlx import nn

from mlx_engines.models.indextts.acoustics import Acoustics
from mlx_engines.nn.export.declare import Component, Port
from mlx_engines.nn.export.streaming import audio_decoder
from mlx_engines.nn.streaming import Carry

_SAMPLES = 8192  # in a chunk


def components(model: nn.Module) -> list[Component]:
    acoustics: Acoustics = model.acoustics
    vocoder = acoustics.vocoder
    shape = (1, max(1, _SAMPLES // vocoder.hop), vocoder.input_dims)
    if acoustics.flow is not None:
        mel = Port(shape, "the flow's log mel frames")
        return [audio_decoder("vocoder", lambda carry, mel: vocoder(mel, carry), {"mel": mel})]

    def decode(carry: Carry, latents: mx.array, speaker: mx.array) -> mx.array:
        return vocoder(latents, carry, speaker)

    speaker = Port((1, 1, vocoder.speaker_projs[0].input_dims), "the speaker encoder's vector")
    return [audio_decoder("vocoder", decode, {"latents": Port(shape, "the GPT's latents")}, {"speaker": speaker})]
