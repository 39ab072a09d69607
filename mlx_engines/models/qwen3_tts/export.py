"""What Qwen3-TTS exports to CoreML: the codec's decoder."""

from mlx_engines.models.qwen3_tts.model import Qwen3Tts
from mlx_engines.nn.export.declare import Component, Port
from mlx_engines.nn.export.streaming import audio_decoder

_FRAMES = 6


def components(network: Qwen3Tts) -> list[Component]:
    codes = Port(
        (1, _FRAMES, network.talker.code_predictor.codebooks), "each frame's codes, the first codebook's first", "int32"
    )
    return [audio_decoder("codec", lambda carry, codes: network.codec(codes, carry), {"codes": codes})]
