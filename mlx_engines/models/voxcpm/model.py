"""All of VoxCPM's networks."""

import mlx.core as mx
from mlx import nn

from mlx_engines.models.voxcpm.config import Config
from mlx_engines.models.voxcpm.lm import LanguageModels
from mlx_engines.models.voxcpm.local import PatchDiT, PatchEncoder
from mlx_engines.models.voxcpm.vae import VaeDecoder, VaeEncoder
from mlx_engines.nn.residency import deferred
from mlx_engines.nn.weights import Weights, read_config


class VoxCpm(nn.Module):
    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.config = config = read_config(weights.bundle, Config)
        self.lm = LanguageModels(weights / "lm", config)
        self.encoder = PatchEncoder(weights / "encoder", config.encoder)
        self.dit = PatchDiT(weights.for_samples() / "flow", config)
        # Upstream keeps the VAE in float32 whatever the rest runs in.
        self.vae_encoder = deferred(VaeEncoder(weights.widened_on_use() / "vae_encoder", config.vae_encoder))
        self.vae_decoder = VaeDecoder(weights.in_float32() / "vae_decoder", config.vae_decoder)
        self.patch_shape = config.patch_size, self.vae_decoder.channels
        self.patch_samples = config.patch_size * self.vae_decoder.hop

    def embed_patches(self, patches: mx.array) -> mx.array:
        """(patches, frames, channels) to the language models' inputs, (patches, 1, width + 1)."""
        return self.lm.patch_inputs(self.encoder(patches.astype(self.encoder.in_proj.dtype)))
