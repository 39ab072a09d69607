"""The networks: the text embedding, the DiT or the UNetT, and Vocos."""

from collections.abc import Callable, Sequence

import mlx.core as mx
import numpy as np
from mlx import nn

from mlx_engines.models.f5_tts.config import Config
from mlx_engines.models.f5_tts.unet import UNetT
from mlx_engines.networks.convnext_v2 import ConvNeXtV2Block, text_positions
from mlx_engines.networks.dit import DiT
from mlx_engines.networks.vocos import Vocos
from mlx_engines.nn.linear import Embedding
from mlx_engines.nn.weights import Weights, read_config

_FILLER = 0  # the embedding's first row; token n has row n + 1


class TextEmbedding(nn.Module):
    """Text is not aligned with the frames: it is padded with filler tokens to their number."""

    def __init__(self, weights: Weights, masks_padding: bool) -> None:
        super().__init__()
        self.tokens = Embedding(weights / "tokens")
        self.blocks = [ConvNeXtV2Block(block) for block in weights / "blocks"]
        self.masks_padding = masks_padding

    def __call__(self, rows: mx.array) -> mx.array:
        """(branches, frames) of the embedding's rows. The first branch says where the padding is, for all."""
        x = self.tokens(rows)
        if not self.blocks:
            return x
        is_text = rows[:1, :, None] != _FILLER

        def masked(x: mx.array) -> mx.array:
            return mx.where(is_text, x, 0) if self.masks_padding else x

        x = masked(x + text_positions(*x.shape[1:]).astype(x.dtype))
        for block in self.blocks:
            x = masked(block(x))
        return x


class F5TTS(nn.Module):
    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.config = config = read_config(weights.bundle, Config)
        flow = weights.for_samples()
        self.text_embedding = TextEmbedding(flow / "text", config.masks_text_padding)
        self.backbone = (
            DiT(flow / "dit", rotates_all_heads=config.rotates_all_heads)
            if "dit" in weights
            else UNetT(flow / "unet", rotates_all_heads=config.rotates_all_heads)
        )
        self.vocoder = Vocos(weights.in_float32() / "vocoder", config.hop_length)  # it predicts unwrapped phases
        self.bands = self.backbone.out_proj.output_dims

    def context(self, mel: mx.array, ids: Sequence[int], guided: bool) -> mx.array:
        """All that the steps share. `mel` is (1, frames, bands), and zero where it is to be generated.

        The second row, which guidance steers away from, has neither the mel nor the text.
        """
        rows = np.full((1 + guided, mel.shape[1]), _FILLER, np.int32)
        rows[0, : len(ids)] = np.add(ids, 1)
        text = self.text_embedding(mx.array(rows))
        mels = mx.concatenate([mel, mx.zeros_like(mel)]) if guided else mel
        return self.backbone.context_proj(mx.concatenate([mels.astype(text.dtype), text], axis=-1))

    def velocity(self, context: mx.array, times: np.ndarray) -> Callable[[mx.array, int], mx.array]:
        """From a state and a step to a velocity for each row of `context`. The state stays in float32."""
        backbone, dtype = self.backbone, context.dtype
        embedded = backbone.time_embedding(times, dtype)
        if isinstance(backbone, UNetT):
            return lambda x, step: backbone(x.astype(dtype), context, embedded[step]).astype(x.dtype)
        modulations = backbone.modulations(embedded)
        return lambda x, step: backbone(x.astype(dtype), context, modulations, step).astype(x.dtype)
