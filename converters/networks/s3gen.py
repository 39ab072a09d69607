"""The S3 tokenizer, flow and HiFT vocoder, from CosyVoice's tensor names to those of the layers in `nn`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mlx_engines.converters.conversion import Conversion, Tier
from mlx_engines.converters.dense import DenseParts
from mlx_engines.converters.networks.codec import Layers
from mlx_engines.converters.tensors import Checkpoint

TOKENS, BANDS = 3**8, 80
_HEAD_WIDTH = 64
_SPECTRUM = 18  # the real and imaginary parts of a 16-point transform
_DILATIONS = [[1, 1], [3, 1], [5, 1]]


class S3Parts:
    def __init__(self, source: Checkpoint, out: Conversion) -> None:
        self.source, self.out = source, out
        self.layers, self.dense = Layers(source, out, Tier.SENSITIVE), DenseParts(source, out)

    def tokenizer(self, old: str, new: str) -> None:
        wide = replace(self.layers, tier=Tier.WIDE)
        width = wide.conv(f"{old}.encoder.conv1", f"{new}.convs.0", None, 128, 3)
        wide.conv(f"{old}.encoder.conv2", f"{new}.convs.1", width, width, 3)
        for i in self.dense.depth(f"{old}.encoder.blocks"):
            theirs, ours = f"{old}.encoder.blocks.{i}", f"{new}.blocks.{i}"
            self._qkv([f"{theirs}.attn.{n}" for n in ("query", "key", "value")], f"{ours}.attention", width, "101")
            self.layers.linear(f"{theirs}.attn.out", f"{ours}.attention.out", width, width)
            wide.conv(f"{theirs}.attn.fsmn_block", f"{ours}.attention.memory", width, 1, 31, bias=False)
            self._block(theirs, ours, width, "attn_ln", "mlp_ln", "mlp.0", "mlp.2")
        wide.linear(f"{old}.quantizer._codebook.project_down", f"{new}.digits", 8, width)

    def flow(self, old: str, new: str, speaker_width: int, *, mean_flow: bool) -> None:
        embedding = self.source.take(f"{old}.input_embedding.weight", TOKENS, None)
        self.out.add(f"{new}.embedding.weight", embedding, Tier.SENSITIVE)
        wide = replace(self.layers, tier=Tier.WIDE)
        wide.linear(f"{old}.spk_embed_affine_layer", f"{new}.speaker", BANDS, speaker_width)
        wide.linear(f"{old}.encoder_proj", f"{new}.to_mel", BANDS, embedding.shape[1])
        self._conformer(f"{old}.encoder", f"{new}.encoder", embedding.shape[1])
        self._estimator(f"{old}.decoder.estimator", f"{new}.estimator", mean_flow)

    def vocoder(self, old: str, new: str, rate: int, strides: Sequence[int]) -> dict[str, Any]:
        """Returns the vocoder's config."""
        layers, wide, width = replace(self.layers, tier=Tier.WAVEFORM), replace(self.layers, tier=Tier.WIDE), BANDS
        for i in range(5):
            width = wide.conv(f"{old}.f0_predictor.condnet.{2 * i}", f"{new}.pitch.convs.{i}", None, width, 3)
        wide.linear(f"{old}.f0_predictor.classifier", f"{new}.pitch.out", 1, width)
        wide.linear(f"{old}.m_source.l_linear", f"{new}.mixer", 1, 9)
        width = layers.conv(f"{old}.conv_pre", f"{new}.pre", None, BANDS, 7)
        for i, stride in enumerate(strides):
            stage, step = f"{new}.stages.{i}", int(np.prod(strides[i + 1 :]))
            width = layers.transposed_conv(f"{old}.ups.{i}", f"{stage}.up", None, width, 2 * stride + stride % 2)
            wide.conv(f"{old}.source_downs.{i}", f"{stage}.source.down", width, _SPECTRUM, 2 * step - (step == 1))
            self._snake_block(layers, f"{old}.source_resblocks.{i}", f"{stage}.source.block", width)
            for j in range(3):
                self._snake_block(layers, f"{old}.resblocks.{3 * i + j}", f"{stage}.blocks.{j}", width)
        wide.conv(f"{old}.conv_post", f"{new}.post", _SPECTRUM, width, 7)
        stages = [{"stride": s, "dilations": [_DILATIONS] * 3, "source_dilations": _DILATIONS} for s in strides]
        return {"sample_rate": rate, "stages": stages}

    def _conformer(self, old: str, new: str, width: int) -> None:
        for prefix, stack in (("", f"{new}.coarse"), ("up_", f"{new}.fine")):
            self.layers.linear(f"{old}.{prefix}embed.out.0", f"{stack}.linear", width, width)
            self.layers.norm(f"{old}.{prefix}embed.out.1", f"{stack}.norm", width)
            for i in self.dense.depth(f"{old}.{prefix}encoders"):
                theirs, ours = f"{old}.{prefix}encoders.{i}", f"{stack}.layers.{i}"
                attention = f"{theirs}.self_attn"
                self._qkv([f"{attention}.linear_{letter}" for letter in "qkv"], ours, width, "111")
                self.layers.linear(f"{attention}.linear_out", f"{ours}.out", width, width)
                self.layers.linear(f"{attention}.linear_pos", f"{ours}.position", width, width, bias=False)
                for letter, name in (("u", "content_bias"), ("v", "position_bias")):
                    bias = self.source.take(f"{attention}.pos_bias_{letter}", width // _HEAD_WIDTH, _HEAD_WIDTH)
                    self.out.add(f"{ours}.{name}", bias)
                self._block(theirs, ours, width, "norm_mha", "norm_ff", "feed_forward.w_1", "feed_forward.w_2")
        self.layers.conv(f"{old}.pre_lookahead_layer.conv1", f"{new}.ahead", width, width, 4)
        self.layers.conv(f"{old}.pre_lookahead_layer.conv2", f"{new}.behind", width, width, 3)
        self.layers.conv(f"{old}.up_layer.conv", f"{new}.up", width, width, 5)
        self.layers.norm(f"{old}.after_norm", f"{new}.norm", width)

    def _estimator(self, old: str, new: str, mean_flow: bool) -> None:
        time = self.layers.linear(f"{old}.time_mlp.linear_1", f"{new}.time.up", None, 4 * BANDS)
        self.layers.linear(f"{old}.time_mlp.linear_2", f"{new}.time.down", time, time)
        if mean_flow:
            self.layers.linear(f"{old}.time_embed_mixer", f"{new}.mixer", time, 2 * time, bias=False)
        width = time // 4
        middle = [(f"mid_blocks.{i}", width) for i in self.dense.depth(f"{old}.mid_blocks")]
        for i, (name, inputs) in enumerate([("down_blocks.0", 4 * BANDS), *middle, ("up_blocks.0", 2 * width)]):
            residual, level = f"{old}.{name}.0", f"{new}.levels.{i}"
            self._conv_unit(f"{residual}.block1", f"{level}.first", width, inputs)
            self._conv_unit(f"{residual}.block2", f"{level}.second", width, width)
            self.layers.linear(f"{residual}.mlp.1", f"{level}.time", width, time)
            self.layers.linear(f"{residual}.res_conv", f"{level}.shortcut", width, inputs, conv=True)
            for j in self.dense.depth(f"{old}.{name}.1"):
                theirs, ours = f"{old}.{name}.1.{j}", f"{level}.blocks.{j}"
                inner = self._qkv(
                    [f"{theirs}.attn1.to_{letter}" for letter in "qkv"], f"{ours}.attention", width, "000"
                )
                self.layers.linear(f"{theirs}.attn1.to_out.0", f"{ours}.attention.out", width, inner)
                self._block(theirs, ours, width, "norm1", "norm3", "ff.net.0.proj", "ff.net.2")
        for name in ("down", "up"):
            self.layers.conv(f"{old}.{name}_blocks.0.2", f"{new}.{name}", width, width, 3)
        self._conv_unit(f"{old}.final_block", f"{new}.last", width, width)
        replace(self.layers, tier=Tier.WIDE).linear(f"{old}.final_proj", f"{new}.out", BANDS, width, conv=True)

    def _conv_unit(self, old: str, new: str, outputs: int, inputs: int) -> None:
        self.layers.conv(f"{old}.block.0", f"{new}.conv", outputs, inputs, 3)
        self.layers.norm(f"{old}.block.2", f"{new}.norm", outputs)

    def _qkv(self, olds: Sequence[str], new: str, width: int, biased: str) -> int:
        """`biased` has a 1 for each projection with a bias. Returns the width of one."""
        inner = self.source.shape(f"{olds[0]}.weight", None, width)[0]
        if inner % _HEAD_WIDTH:
            raise self.source.error(f"{olds[0]} does not divide into heads of {_HEAD_WIDTH}")
        weights = [self.source.take(f"{old}.weight", inner, width) for old in olds]
        self.out.add(f"{new}.qkv.weight", np.concatenate(weights), self.layers.tier)
        if "1" in biased:
            biases = [
                self.source.take(f"{old}.bias", inner) if flag == "1" else np.zeros(inner, np.float32)
                for old, flag in zip(olds, biased, strict=True)
            ]
            self.out.add(f"{new}.qkv.bias", np.concatenate(biases))
        return inner

    def _block(self, old: str, new: str, width: int, attention_norm: str, feed_norm: str, up: str, down: str) -> None:
        self.layers.norm(f"{old}.{attention_norm}", f"{new}.attention_norm", width)
        self.layers.norm(f"{old}.{feed_norm}", f"{new}.feed_norm", width)
        self.dense.feed_forward(f"{old}.{up}", f"{old}.{down}", f"{new}.feed", width, self.layers.tier)

    def _snake_block(self, layers: Layers, old: str, new: str, width: int) -> None:
        for unit in range(len(_DILATIONS)):
            for step in (0, 1):
                layers.conv(f"{old}.convs{step + 1}.{unit}", f"{new}.{unit}.{step}.conv", width, width)
                layers.vector(
                    f"{old}.activations{step + 1}.{unit}.alpha", f"{new}.{unit}.{step}.activation.alpha", width
                )
