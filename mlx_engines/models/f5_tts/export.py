"""What F5-TTS exports to CoreML: Vocos."""

import mlx.core as mx

from mlx_engines.models.f5_tts.model import F5TTS
from mlx_engines.nn.export.declare import Component, Port
from mlx_engines.nn.export.streaming import audio_decoder
from mlx_engines.nn.streaming import Carry

_FRAMES = 32


def components(model: F5TTS) -> list[Component]:
    def decode(carry: Carry, mel: mx.array) -> mx.array:
        audio = model.vocoder(mel, carry)
        # A package gives a hop for each frame. Whole decoding, which only measures that here, leaves out the last.
        return mx.pad(audio, [(0, 0), (0, model.vocoder.hop)]) if carry.final else audio

    return [audio_decoder("vocoder", decode, {"mel": Port((1, _FRAMES, model.bands), "the flow's log mel frames")})]
