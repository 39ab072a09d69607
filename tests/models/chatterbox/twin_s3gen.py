"""The tensors of S3Gen: the S3 tokenizer, CAM++, the flow and HiFT."""

from dataclasses import dataclass

import numpy as np

from tests.models.chatterbox.twin_encoders import campplus, tokenizer
from tests.support.layout import Layout


@dataclass(frozen=True)
class Sizes:
    tokenizer: int = 1280
    tokenizer_layers: int = 6
    growth: int = 32  # of CAM++
    conformer: int = 512
    conformer_layers: int = 6
    estimator: int = 256
    estimator_heads: int = 8
    estimator_blocks: int = 4
    middle_levels: int = 12
    vocoder: int = 512


SMALL = Sizes(128, 2, 4, 128, 2, 32, 2, 1, 2, 32)


def s3gen(sizes, *, mean_flow, window):
    layout = Layout("s3gen", np.float32)
    tokenizer(layout, sizes.tokenizer, sizes.tokenizer_layers, window)
    campplus(layout, sizes.growth)
    _conformer(layout, sizes)
    _estimator(layout, sizes, mean_flow)
    _hift(layout, sizes.vocoder)
    return layout


def _conformer(layout, sizes):
    width = sizes.conformer
    layout.normal("flow.input_embedding.weight", (6561, width))
    layout.layer("flow.spk_embed_affine_layer", (80, 192), 14)
    layout.layer("flow.encoder_proj", (80, width))
    for prefix, count in (("flow.encoder.", sizes.conformer_layers), ("flow.encoder.up_", 4)):
        layout.layer(f"{prefix}embed.out.0", (width, width))
        # The encoder multiplies by the root of its width, which would drown its layers.
        layout.normal(f"{prefix}embed.out.1.weight", (width,), 0.1 * width**-0.5, width**-0.5)
        layout.normal(f"{prefix}embed.out.1.bias", (width,), 0.1 * width**-0.5)
        for layer in (f"{prefix}encoders.{i}" for i in range(count)):
            for name in ("q", "k", "v", "out", "pos"):
                layout.layer(f"{layer}.self_attn.linear_{name}", (width, width), bias=name != "pos")
            for letter in "uv":
                layout.normal(f"{layer}.self_attn.pos_bias_{letter}", (width // 64, 64), 0.3)
            layout.layer(f"{layer}.feed_forward.w_1", (4 * width, width))
            layout.layer(f"{layer}.feed_forward.w_2", (width, 4 * width))
            layout.norm(f"{layer}.norm_ff", width)
            layout.norm(f"{layer}.norm_mha", width)
    for name, taps in (("pre_lookahead_layer.conv1", 4), ("pre_lookahead_layer.conv2", 3), ("up_layer.conv", 5)):
        layout.layer(f"flow.encoder.{name}", (width, width, taps))
    layout.norm("flow.encoder.after_norm", width)


def _estimator(layout, sizes, mean_flow):
    top, width, inner = "flow.decoder.estimator", sizes.estimator, 64 * sizes.estimator_heads

    def unit(name, inputs):
        layout.layer(f"{name}.block.0", (width, inputs, 3))
        layout.norm(f"{name}.block.2", width)

    layout.layer(f"{top}.time_mlp.linear_1", (4 * width, 320))
    layout.layer(f"{top}.time_mlp.linear_2", (4 * width, 4 * width))
    if mean_flow:
        layout.layer(f"{top}.time_embed_mixer", (4 * width, 8 * width), bias=False)
    middle = [(f"mid_blocks.{i}", width) for i in range(sizes.middle_levels)]
    for name, inputs in (("down_blocks.0", 320), *middle, ("up_blocks.0", 2 * width)):
        unit(f"{top}.{name}.0.block1", inputs)
        unit(f"{top}.{name}.0.block2", width)
        layout.layer(f"{top}.{name}.0.mlp.1", (width, 4 * width))
        layout.layer(f"{top}.{name}.0.res_conv", (width, inputs, 1), 0.8)
        for block in (f"{top}.{name}.1.{j}" for j in range(sizes.estimator_blocks)):
            for letter in "qkv":
                layout.layer(f"{block}.attn1.to_{letter}", (inner, width), bias=False)
            layout.layer(f"{block}.attn1.to_out.0", (width, inner), 0.5)
            layout.layer(f"{block}.ff.net.0.proj", (4 * width, width))
            layout.layer(f"{block}.ff.net.2", (width, 4 * width), 0.5)
            layout.norm(f"{block}.norm1", width)
            layout.norm(f"{block}.norm3", width)
    for name in ("down", "up"):
        layout.layer(f"{top}.{name}_blocks.0.2", (width, width, 3))
    unit(f"{top}.final_block", width)
    layout.layer(f"{top}.final_proj", (80, width, 1))


def _hift(layout, width):
    def normed(name, shape, gain, outputs=None, bias=0.0):
        layout.normal(f"mel2wav.{name}.parametrizations.weight.original0", (shape[0], 1, 1), 0.1 * gain, gain)
        layout.normal(f"mel2wav.{name}.parametrizations.weight.original1", shape, 0.3)
        layout.normal(f"mel2wav.{name}.bias", (outputs or shape[0],), 0.05, bias)

    def block(name, taps):
        for unit in (f"{step}.{i}" for step in (1, 2) for i in range(3)):
            normed(f"{name}.convs{unit}", (width, width, taps), 0.5)
            layout.normal(f"mel2wav.{name}.activations{unit}.alpha", (width,), 0.15, 1)

    for i in range(5):
        normed(f"f0_predictor.condnet.{2 * i}", (width, width if i else 80, 3), 1)
    layout.normal("mel2wav.f0_predictor.classifier.weight", (1, width), 60 * width**-0.5)
    layout.normal("mel2wav.f0_predictor.classifier.bias", (1,), 1, 100)
    layout.layer("mel2wav.m_source.l_linear", (1, 9), 2)
    normed("conv_pre", (width, 80, 7), 1)
    for i, (taps, down, source_taps) in enumerate(((16, 30, 7), (11, 6, 7), (7, 1, 11))):
        width //= 2
        normed(f"ups.{i}", (2 * width, width, taps), 1.5, width)
        layout.layer(f"mel2wav.source_downs.{i}", (width, 18, down))
        block(f"source_resblocks.{i}", source_taps)
        for j, block_taps in enumerate((3, 7, 11)):
            block(f"resblocks.{3 * i + j}", block_taps)
    normed("conv_post", (18, width, 7), 0.5, bias=-1)
