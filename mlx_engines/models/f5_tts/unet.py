"""E2-TTS's UNetT: a flat transformer with skip connections, which takes the timestep as its first position."""

import mlx.core as mx

from mlx_engines.networks.dit import Backbone, FirstHeadAttention
from mlx_engines.nn.activations import gelu_tanh
from mlx_engines.nn.attention import Attention
from mlx_engines.nn.linear import Linear
from mlx_engines.nn.transformer import BlockOptions, TransformerBlock
from mlx_engines.nn.weights import Weights

_LEAST_NORM = 1e-12  # x-transformers' RMSNorm divides by the vector's length, or by this


class UNetT(Backbone):
    def __init__(self, weights: Weights, *, rotates_all_heads: bool = False) -> None:
        super().__init__(weights)
        options = BlockOptions(
            heads=weights.shape("blocks.0.out.weight")[1] // self.head_width,
            eps=_LEAST_NORM**2 / self.out_proj.input_dims,
            rms_norm=True,
            activation=gelu_tanh,
            attention=Attention if rotates_all_heads else FirstHeadAttention,
        )
        self.blocks = [TransformerBlock(block, options) for block in weights / "blocks"]
        self.skip_projs = [Linear(skip) for skip in weights / "skips"]
        self.norm = options.norm(weights / "norm")

    def __call__(self, x: mx.array, context: mx.array, time: mx.array) -> mx.array:
        """As the DiT's. `time` is one timestep embedding."""
        x = self.input_embedding(x, context)
        x = mx.concatenate([mx.broadcast_to(time, (len(x), 1, time.size)), x], axis=1)
        rotate = self.rotation()
        half = len(self.skip_projs)
        skips = []
        for block in self.blocks[:half]:
            skips.append(x)
            x = block(x, rotate=rotate)
        for skip_proj, block in zip(self.skip_projs, self.blocks[half:], strict=True):
            x = block(skip_proj(mx.concatenate([x, skips.pop()], axis=-1)), rotate=rotate)
        return self.out_proj(self.norm(x[:, 1:]))
