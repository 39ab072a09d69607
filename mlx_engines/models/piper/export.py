"""What Piper exports to CoreML: the vocoder."""

import mlx.core as mx

from mlx_engines.models.piper.engine import Piper
from mlx_engines.nn.export.declare import Component, Port
from mlx_engines.nn.export.streaming import audio_decoder
from mlx_engines.nn.streaming import Carry

_FRAMES = 32


def components(piper: Piper) -> list[Component]:
    def decode(carry: Carry, latents: mx.array, speaker: mx.array | None = None) -> mx.array:
        voice = piper.speakers(speaker[None]) if piper.speakers and speaker is not None else None
        return piper.vocoder(latents, carry, voice)

    latents = Port((1, _FRAMES, piper.vocoder.generator.pre.kernel.shape[2]), "the flow's output")
    speaker = {"speaker": Port((1,), "the voice's place in `speakers`", "int32")} if piper.speakers else None
    return [audio_decoder("vocoder", decode, {"latents": latents}, speaker)]
