"""What Piper exports to CoreML: the vocoder."""

import mlx.core as mx

from mlx_engines.models.piper.model import Piper
from mlx_engines.nn.export.declare import Component, Port
from mlx_engines.nn.export.streaming import audio_decoder
from mlx_engines.nn.streaming import Carry

_FRAMES = 32


def components(piper: Piper) -> list[Component]:
    def decode(carry: Carry, latents: mx.array, speaker: mx.array | None = None) -> mx.array:
        voice = None if speaker is None else piper.embed_speakers(speaker)
        return piper.vocoder(latents, carry, voice)

    latents = Port((1, _FRAMES, piper.vocoder.generator.input_dims), "the flow's output")
    speaker = (
        {"speaker": Port((1,), "the voice's place in `speakers`", "int32")} if piper.speakers is not None else None
    )
    return [audio_decoder("vocoder", decode, {"latents": latents}, speaker)]
