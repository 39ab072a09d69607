"""What Fish Speech exports to CoreML: the codec's decoder."""

from mlx_engines.models.fish.model import Fish
from mlx_engines.nn.export.declare import Component, Port
from mlx_engines.nn.export.streaming import audio_decoder

_FRAMES = 8


def components(fish: Fish) -> list[Component]:
    codes = Port((1, _FRAMES, fish.fast.codebooks), "each frame's codes, the semantic one first", "int32")
    return [audio_decoder("codec", lambda carry, codes: fish.codec(codes, carry), {"codes": codes})]
