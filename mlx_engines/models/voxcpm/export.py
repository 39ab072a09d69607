"""What VoxCPM exports to CoreML: the VAE's decoder."""

from mlx_engines.models.voxcpm.model import VoxCpm
from mlx_engines.nn.export.declare import Component, Port
from mlx_engines.nn.export.streaming import audio_decoder

_FRAMES = 8


def components(voxcpm: VoxCpm) -> list[Component]:
    decoder = voxcpm.vae_decoder
    latents = Port((1, _FRAMES, decoder.channels), "the frames of consecutive patches")
    return [audio_decoder("vae", lambda carry, latents: decoder(latents, carry), {"latents": latents})]
