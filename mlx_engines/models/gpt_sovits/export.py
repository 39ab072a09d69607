"""What GPT-SoVITS exports to CoreML: the vocoder."""

import mlx.core as mx

from mlx_engines.models.gpt_sovits.decoders import MelDecoder
from mlx_engines.models.gpt_sovits.model import GptSovits
from mlx_engines.nn.export.declare import Component, Port
from mlx_engines.nn.export.streaming import audio_decoder
from mlx_engines.nn.streaming import Carry

_FRAMES = 32


def components(model: GptSovits) -> list[Component]:
    vocoder = model.decoder.vocoder
    shape = (1, _FRAMES, vocoder.generator.input_dims)

    def from_mel(carry: Carry, mel: mx.array) -> mx.array:
        return vocoder(mel, carry)

    def from_latents(carry: Carry, latents: mx.array, voice: mx.array) -> mx.array:
        return vocoder(latents, carry, voice)

    if isinstance(model.decoder, MelDecoder):
        mel = model.decoder.config.mel
        frames = Port(shape, f"log mel frames, {mel.rate / mel.hop:g} a second")
        return [audio_decoder("vocoder", from_mel, {"mel": frames})]
    voice = Port((1, 1, model.voice.width), "the voice's vector")
    return [audio_decoder("vocoder", from_latents, {"latents": Port(shape, "the flow's output")}, {"voice": voice})]
