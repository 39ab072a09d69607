"""The tensors of S3Gen: the S3 tokenizer, CAM++, the flow and HiFT."""

import math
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
    conformer(layout, sizes)
    estimator(layout, sizes, mean_flow)
    hift(layout, sizes.vocoder)
    return layout


def conformer(layout, sizes, top="flow."):
    width = sizes.conformer
    layout.normal(f"{top}input_embedding.weight", (6561, width))
    layout.layer(f"{top}spk_embed_affine_layer", (80, 192), 14)
    layout.layer(f"{top}encoder_proj", (80, width))
    for prefix, count in ((f"{top}encoder.", sizes.conformer_layers), (f"{top}encoder.up_", 4)):
        conformer_stack(layout, prefix, width, width, count)
    for name, taps in (("pre_lookahead_layer.conv1", 4), ("pre_lookahead_layer.conv2", 3), ("up_layer.conv", 5)):
        layout.layer(f"{top}encoder.{name}", (width, width, taps))
    layout.norm(f"{top}encoder.after_norm", width)


def conformer_stack(layout, prefix, inputs, width, count, norms=("norm_ff", "norm_mha")):
    layout.layer(f"{prefix}embed.out.0", (width, inputs))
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
        for norm in norms:
            layout.norm(f"{layer}.{norm}", width)


def estimator(layout, sizes, mean_flow, top="flow.decoder.estimator", *, two_levels=False):
    width, inner = sizes.estimator, 64 * sizes.estimator_heads

    def unit(name, inputs):
        layout.layer(f"{name}.block.0", (width, inputs, 3))
        layout.norm(f"{name}.block.{1 if two_levels else 2}", width)

    layout.layer(f"{top}.time_mlp.linear_1", (4 * width, 320))
    layout.layer(f"{top}.time_mlp.linear_2", (4 * width, 4 * width))
    if mean_flow:
        layout.layer(f"{top}.time_embed_mixer", (4 * width, 8 * width), bias=False)
    middle = [(f"mid_blocks.{i}", width) for i in range(sizes.middle_levels)]
    if two_levels:
        middle += [("down_blocks.1", width), ("up_blocks.1", 2 * width)]
        layout.layer(f"{top}.down_blocks.0.2.conv", (width, width, 3))
        layout.layer(f"{top}.up_blocks.0.2.conv", (width, width, 4), 1.4)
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
        layout.layer(f"{top}.{name}_blocks.{int(two_levels)}.2", (width, width, 3))
    unit(f"{top}.final_block", width)
    layout.layer(f"{top}.final_proj", (80, width, 1))


def hift(layout, width, top="mel2wav.", strides=(8, 5, 3), *, causal=False, parametrized=True):
    length, direction = ("weight_g", "weight_v")
    if parametrized:
        length, direction = (f"parametrizations.weight.original{i}" for i in (0, 1))

    def normed(name, shape, gain, outputs=None, bias=0.0):
        layout.normal(f"{top}{name}.{length}", (shape[0], 1, 1), 0.1 * gain, gain)
        layout.normal(f"{top}{name}.{direction}", shape, 0.3)
        layout.normal(f"{top}{name}.bias", (outputs or shape[0],), 0.05, bias)

    def block(name, taps):
        for unit in (f"{step}.{i}" for step in (1, 2) for i in range(3)):
            normed(f"{name}.convs{unit}", (width, width, taps), 0.5)
            layout.normal(f"{top}{name}.activations{unit}.alpha", (width,), 0.15, 1)

    for i in range(5):
        normed(f"f0_predictor.condnet.{2 * i}", (width, width if i else 80, 4 if causal and not i else 3), 1)
    layout.normal(f"{top}f0_predictor.classifier.weight", (1, width), 60 * width**-0.5)
    layout.normal(f"{top}f0_predictor.classifier.bias", (1,), 1, 100)
    layout.layer(f"{top}m_source.l_linear", (1, 9), 2)
    normed("conv_pre", (width, 80, 5 if causal else 7), 1)
    for i, stride in enumerate(strides):
        width, taps, step = width // 2, 2 * stride + stride % 2, math.prod(strides[i + 1 :])
        if causal:
            normed(f"ups.{i}", (width, 2 * width, taps), 0.7)
        else:
            normed(f"ups.{i}", (2 * width, width, taps), 1.5, width)
        layout.layer(f"{top}source_downs.{i}", (width, 18, 2 * step if step > 1 else 1))
        block(f"source_resblocks.{i}", 7 if step > 1 else 11)
        for j, block_taps in enumerate((3, 7, 11)):
            block(f"resblocks.{3 * i + j}", block_taps)
    # Repeated positions make a steady spectrum, most of which cancels in the overlap-add.
    normed("conv_post", (18, width, 7), 1 if causal else 0.5, bias=0.3 if causal else -1)
