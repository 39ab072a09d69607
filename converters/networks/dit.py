"""F5-TTS's diffusion transformer and its ConvNeXt V2 blocks, under their upstream names."""

import numpy as np

from mlx_engines.converters.conversion import Tier
from mlx_engines.converters.dense import DenseParts

_HEAD_WIDTH = 64


class DitParts(DenseParts):
    def dit(self, old: str, new: str, context: int) -> int:
        """`context` is the width of the features that come beside the state and the prompt. Returns the bands."""
        source, add = self.source, self.out.add
        bands, width = source.shape(f"{old}.proj_out.weight", None, None)
        self.time(f"{old}.time_embed", f"{new}.time", width)
        projection = source.take(f"{old}.input_embed.proj.weight", width, 2 * bands + context)
        add(f"{new}.state.weight", projection[:, :bands], Tier.WIDE)
        add(f"{new}.context.weight", projection[:, bands:], Tier.WIDE)
        add(f"{new}.context.bias", source.take(f"{old}.input_embed.proj.bias", width))
        for index in range(2):
            self._conv(f"{old}.input_embed.conv_pos_embed.conv1d.{2 * index}", f"{new}.positions.{index}", width)
        # A checkpoint in half precision has rounded these, and upstream uses them as they are stored.
        rates = f"{old}.rotary_embed.inv_freq"
        exact = 1e4 ** -(np.arange(0, _HEAD_WIDTH, 2, dtype=np.float32) / _HEAD_WIDTH)
        add(f"{new}.rotary_rates", source.take(rates, len(exact)) if rates in source else exact)
        for index in self.depth(f"{old}.transformer_blocks"):
            layer, block = f"{old}.transformer_blocks.{index}", f"{new}.blocks.{index}"
            self.linear(f"{layer}.attn_norm.linear", f"{block}.modulation", width, 6 * width, Tier.SENSITIVE)
            inner = source.shape(f"{layer}.attn.to_q.weight", None, width)[0]
            self.linear([f"{layer}.attn.to_{name}" for name in "qkv"], f"{block}.qkv", width, inner, Tier.BULK)
            self.linear(f"{layer}.attn.to_out.0", f"{block}.out", inner, width, Tier.BULK)
            self.feed_forward(f"{layer}.ff.ff.0.0", f"{layer}.ff.ff.2", f"{block}.feed", width, Tier.BULK)
        self.linear(f"{old}.norm_out.linear", f"{new}.modulation", width, 2 * width, Tier.SENSITIVE)
        return self.linear(f"{old}.proj_out", f"{new}.out", width, bands, Tier.WIDE)

    def time(self, old: str, new: str, width: int) -> None:
        self.linear(f"{old}.time_mlp.0", f"{new}.up", None, width, Tier.WIDE)
        self.linear(f"{old}.time_mlp.2", f"{new}.down", width, width, Tier.WIDE)

    def convnext(self, old: str, new: str, width: int) -> None:
        for index in self.depth(old):
            layer, block = f"{old}.{index}", f"{new}.{index}"
            self._conv(f"{layer}.dwconv", f"{block}.conv", width)
            self.norm(f"{layer}.norm", f"{block}.norm", width)
            self.feed_forward(f"{layer}.pwconv1", f"{layer}.pwconv2", block, width, Tier.SENSITIVE)
            hidden = self.source.shape(f"{layer}.pwconv1.bias", None)[0]
            for theirs, ours in (("gamma", "weight"), ("beta", "bias")):
                self.out.add(f"{block}.response.{ours}", self.source.take(f"{layer}.grn.{theirs}", 1, 1, hidden)[0, 0])

    def _conv(self, old: str, new: str, width: int) -> None:
        self.out.add(
            f"{new}.weight", self.source.take(f"{old}.weight", width, None, None).transpose(0, 2, 1), Tier.WIDE
        )
        self.out.add(f"{new}.bias", self.source.take(f"{old}.bias", width))
