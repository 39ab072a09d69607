"""What OmniVoice exports to CoreML: the codec's decoder."""

from mlx_engines.models.omnivoice.model import OmniVoice
from mlx_engines.nn.export.declare import Component, Port
from mlx_engines.nn.export.streaming import audio_decoder

_FRAMES = 16


def components(model: OmniVoice) -> list[Component]:
    codes = Port((1, _FRAMES, model.config.codebooks), "each frame's codes", "int32")
    return [audio_decoder("codec", lambda carry, codes: model.codec(codes, carry), {"codes": codes})]
