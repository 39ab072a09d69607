"""The tensors of the S3 tokenizer and of CAM++."""

import numpy as np

from mlx_engines.dsp.spectrum import hann, mel_filters


def tokenizer(layout, width, layers, window):
    layout.fixed("tokenizer._mel_filters", np.ascontiguousarray(mel_filters(16_000, 400, 128).T))
    if window:
        layout.fixed("tokenizer.window", hann(400))
    layout.layer("tokenizer.encoder.conv1", (width, 128, 3), 2)
    layout.layer("tokenizer.encoder.conv2", (width, width, 3), 2)
    for i in range(layers):
        block = f"tokenizer.encoder.blocks.{i}"
        for name, gain in (("query", 1), ("key", 1), ("value", 0.2), ("out", 1)):
            layout.layer(f"{block}.attn.{name}", (width, width), gain, bias=name != "key")
        layout.layer(f"{block}.attn.fsmn_block", (width, 1, 31), bias=False)
        layout.layer(f"{block}.mlp.0", (4 * width, width))
        layout.layer(f"{block}.mlp.2", (width, 4 * width), 0.5)
        layout.norm(f"{block}.attn_ln", width)
        layout.norm(f"{block}.mlp_ln", width)
    layout.layer("tokenizer.quantizer._codebook.project_down", (8, width), 0.7)


def campplus(layout, growth):
    def norm(name, width, affine=True):
        if affine:
            layout.norm(f"speaker_encoder.{name}", width)
        layout.normal(f"speaker_encoder.{name}.running_mean", (width,), 0.1)
        layout.normal(f"speaker_encoder.{name}.running_var", (width,), 0.1, 1)
        layout.fixed(f"speaker_encoder.{name}.num_batches_tracked", np.array(7, np.int64))

    def conv(name, *shape, gain=1.3, bias=False):
        layout.layer(f"speaker_encoder.{name}", shape, gain, bias=bias)

    for block in ("head", *(f"head.layer{layer}.{place}" for layer in (1, 2) for place in (0, 1))):
        for i in (1, 2):
            conv(f"{block}.conv{i}", growth, 1 if (block, i) == ("head", 1) else growth, 3, 3, gain=1)
            norm(f"{block}.bn{i}", growth)
        if block.endswith(".0"):
            conv(f"{block}.shortcut.0", growth, growth, 1, 1)
            norm(f"{block}.shortcut.1", growth)
    width = narrow = 4 * growth
    conv("xvector.tdnn.linear", width, 10 * growth, 5)
    norm("xvector.tdnn.nonlinear.batchnorm", width)
    for i, count in enumerate((12, 24, 16), 1):
        for j in range(1, count + 1):
            layer = f"xvector.block{i}.tdnnd{j}"
            norm(f"{layer}.nonlinear1.batchnorm", width)
            conv(f"{layer}.linear1", narrow, width, 1)
            norm(f"{layer}.nonlinear2.batchnorm", narrow)
            conv(f"{layer}.cam_layer.linear_local", growth, narrow, 3, gain=2)
            conv(f"{layer}.cam_layer.linear1", narrow // 2, narrow, 1, bias=True)
            conv(f"{layer}.cam_layer.linear2", growth, narrow // 2, 1, bias=True)
            width += growth
        norm(f"xvector.transit{i}.nonlinear.batchnorm", width)
        conv(f"xvector.transit{i}.linear", width // 2, width, 1)
        width //= 2
    norm("xvector.out_nonlinear.batchnorm", width)
    conv("xvector.dense.linear", 192, 2 * width, 1)
    norm("xvector.dense.nonlinear.batchnorm", 192, affine=False)
