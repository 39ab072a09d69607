"""The twin's Higgs Audio v2 tokenizer."""

import numpy as np

from tests.support.layout import Layout

_STRIDES = [8, 5, 4, 2, 3]


def codebooks(full):
    return 8 if full else 4


def config(full):
    acoustic = {
        "model_type": "dac",
        "encoder_hidden_size": 64 if full else 2,
        "decoder_hidden_size": 1024 if full else 128,
        "hidden_size": 256 if full else 16,
        "downsampling_ratios": _STRIDES,
        "upsampling_ratios": _STRIDES,
    }
    hubert = {
        "model_type": "hubert",
        "conv_dim": [512 if full else 16] * 7,
        "conv_kernel": [10, 3, 3, 3, 3, 2, 2],
        "conv_stride": [5, 2, 2, 2, 2, 2, 2],
        "hidden_size": 768 if full else 48,
        "intermediate_size": 3072 if full else 32,
        "num_attention_heads": 12 if full else 2,
        "num_hidden_layers": 12 if full else 2,
        "num_conv_pos_embeddings": 128 if full else 4,
        "num_conv_pos_embedding_groups": 16,
        "mask_time_prob": 0.0,
    }
    return {
        "model_type": "higgs_audio_v2_tokenizer",
        "sample_rate": 24_000,
        "semantic_sample_rate": 16_000,
        "codebook_size": 1024 if full else 64,
        "codebook_dim": 64 if full else 8,
        "target_bandwidths": [0.5, 1, 1.5, 2] if full else [0.625],  # the last sets the number of codebooks
        "block_dilations": [1, 1] if full else [1, 2],
        "acoustic_model_config": acoustic,
        "semantic_model_config": hubert,
    }


def tensors(full):
    t, own = Layout("higgs", np.float32), config(full)
    acoustic, hubert = own["acoustic_model_config"], own["semantic_model_config"]
    latent, semantic = acoustic["hidden_size"], hubert["hidden_size"]
    width, codes, size = latent + semantic, own["codebook_size"], own["codebook_dim"]
    _dac(t, acoustic)
    _hubert(t, hubert)
    for part, convs in (("encoder", ["conv"]), ("decoder", ["conv1", "conv2"])):
        for conv in convs:
            t.layer(f"{part}_semantic.{conv}", (semantic, semantic, 3), bias=False)
        for block in (f"{part}_semantic.conv_blocks.{index}" for index in range(2)):
            t.layer(f"{block}.conv", (semantic, semantic, 3))
            for unit in range(2):
                t.layer(f"{block}.res_units.{unit}.conv1", (semantic, semantic, 3), bias=False)
                t.layer(f"{block}.res_units.{unit}.conv2", (semantic, semantic, 1), 0.5, bias=False)
    for name, outputs in (("fc", width), ("fc1", semantic), ("fc2", latent)):
        t.layer(name, (outputs, width))
    for book in (f"quantizer.quantizers.{index}" for index in range(codebooks(full))):
        t.layer(f"{book}.project_in", (size, width))
        t.layer(f"{book}.project_out", (width, size), 0.4)
        t.fixed(f"{book}.codebook.inited", np.ones(1))
        t.normal(f"{book}.codebook.cluster_size", (codes,), 0.1, 1)
        for name in ("embed", "embed_avg"):
            t.normal(f"{book}.codebook.{name}", (codes, size))
    return t


def _dac(t, config):
    def snake(name, width):
        t.normal(f"{name}.alpha", (1, width, 1), 0.15, 1)

    def units(block, width):
        for unit in (f"{block}.res_unit{index}" for index in (1, 2, 3)):
            for step, taps, gain in ((1, 7, 0.8), (2, 1, 0.3)):
                snake(f"{unit}.snake{step}", width)
                t.layer(f"{unit}.conv{step}", (width, width, taps), gain)

    width = config["encoder_hidden_size"]
    t.layer("acoustic_encoder.conv1", (width, 1, 7), 5)
    for index, stride in enumerate(_STRIDES):
        units(block := f"acoustic_encoder.block.{index}", width)
        snake(f"{block}.snake1", width)
        t.layer(f"{block}.conv1", (2 * width, width, 2 * stride), 0.7)
        width *= 2
    snake("acoustic_encoder.snake1", width)
    t.layer("acoustic_encoder.conv2", (config["hidden_size"], width, 3))

    width = config["decoder_hidden_size"]
    t.layer("acoustic_decoder.conv1", (width, config["hidden_size"], 7))
    for index, stride in enumerate(_STRIDES):
        snake(f"{(block := f'acoustic_decoder.block.{index}')}.snake1", width)
        t.normal(f"{block}.conv_t1.weight", (width, width // 2, 2 * stride), 0.7 / (2 * width) ** 0.5)
        t.normal(f"{block}.conv_t1.bias", (width // 2,), 0.05)
        units(block, width := width // 2)
    snake("acoustic_decoder.snake1", width)
    t.layer("acoustic_decoder.conv2", (1, width, 7), 0.15)


def _hubert(t, config):
    width, hidden, channels = config["hidden_size"], config["intermediate_size"], 1
    for index, (outputs, taps) in enumerate(zip(config["conv_dim"], config["conv_kernel"], strict=True)):
        layer = f"semantic_model.feature_extractor.conv_layers.{index}"
        t.layer(f"{layer}.conv", (outputs, channels, taps), 1.6, bias=False)
        channels = outputs
    t.norm("semantic_model.feature_extractor.conv_layers.0.layer_norm", channels)
    t.norm("semantic_model.feature_projection.layer_norm", channels)
    t.layer("semantic_model.feature_projection.projection", (width, channels))
    conv, taps = "semantic_model.encoder.pos_conv_embed.conv", config["num_conv_pos_embeddings"]
    t.normal(f"{conv}.parametrizations.weight.original0", (1, 1, taps), 0.1, 0.5 * (width / taps) ** 0.5)
    t.normal(f"{conv}.parametrizations.weight.original1", (width, width // 16, taps), 0.3)
    t.normal(f"{conv}.bias", (width,), 0.05)
    t.norm("semantic_model.encoder.layer_norm", width)
    for layer in (f"semantic_model.encoder.layers.{index}" for index in range(config["num_hidden_layers"])):
        for name in ("q", "k", "v", "out"):
            t.layer(f"{layer}.attention.{name}_proj", (width, width), 0.3 if name == "out" else 1)
        t.layer(f"{layer}.feed_forward.intermediate_dense", (hidden, width))
        t.layer(f"{layer}.feed_forward.output_dense", (width, hidden), 0.4)
        t.norm(f"{layer}.layer_norm", width)
        t.norm(f"{layer}.final_layer_norm", width)
