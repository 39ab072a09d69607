"""gpt.pth, and the `gpt` of config.yaml."""

import math

import numpy as np

from tests.support.layout import Layout
from tests.support.values import kernel, normal

CODES, START, STOP = 8194, 8192, 8193
SILENT = 52
EMOTION_WIDTH = 1024  # upstream's code fixes it


def settings(version, full, text_tokens):
    def encoder(*sizes):
        names = ("output_size", "linear_units", "attention_heads", "num_blocks", "perceiver_mult")
        return dict(zip(names, sizes, strict=True)) | {"input_layer": "conv2d2"}

    gpt = dict(zip(("model_dim", "heads", "layers"), (1280, 20, 24) if full else (64, 4, 2), strict=True))
    gpt |= {"max_mel_tokens": 800 if version == "1.5" else 1815, "max_text_tokens": 600}
    gpt |= {"number_text_tokens": text_tokens, "start_text_token": 0, "stop_text_token": 1}
    gpt |= {"number_mel_codes": CODES, "start_mel_token": START, "stop_mel_token": STOP}
    gpt |= {"use_mel_codes_as_input": True, "mel_length_compression": 1024, "train_solo_embeddings": False}
    gpt["condition_type"] = "conformer_perceiver"
    gpt["condition_module"] = encoder(512, 2048, 8, 6, 2) if full else encoder(32, 64, 2, 2, 2)
    if version != "1.5":
        gpt["emo_condition_module"] = encoder(512, 1024, 4, 4, 2) if full else encoder(16, 32, 2, 1, 0.05)
    return gpt


def layout(version, gpt, features):
    """`features` is the width of what the encoders read: w2v-BERT's, or the bands of version 1.5's mel."""
    own, width = Layout(f"indextts-{version}-gpt", "float16" if version == "1.5" else "float32"), gpt["model_dim"]
    if version == "2.5":
        own.layer("spk_emb_proj", (width, 192))
        own.normal("lang_embedding.weight", (107, width), 0.5)
    else:
        _clip_encoder(own, "", gpt["condition_module"], features, 32, width)
    if version == "2":
        own.normal("speed_emb.weight", (2, width))
    if version != "1.5":
        _clip_encoder(own, "emo_", gpt["emo_condition_module"], features, 1, EMOTION_WIDTH)
        own.layer("emovec_layer", (width, EMOTION_WIDTH))
        own.layer("emo_layer", (width, width))
    own.normal("text_embedding.weight", (gpt["number_text_tokens"] + 1, width))
    own.normal("mel_embedding.weight", (CODES, width))
    own.normal("text_pos_embedding.emb.weight", (gpt["max_text_tokens"] + 2, width), 0.5)
    own.normal("mel_pos_embedding.emb.weight", (gpt["max_mel_tokens"] + 3, width), 0.5)
    for index in range(gpt["layers"]):
        for name, inputs, outputs in (
            ("attn.c_attn", 1, 3),
            ("attn.c_proj", 1, 1),
            ("mlp.c_fc", 1, 4),
            ("mlp.c_proj", 4, 1),
        ):
            own.normal(f"gpt.h.{index}.{name}.weight", (inputs * width, outputs * width), 1 / math.sqrt(inputs * width))
            own.normal(f"gpt.h.{index}.{name}.bias", (outputs * width,), 0.05)
        own.norm(f"gpt.h.{index}.ln_1", width)
        own.norm(f"gpt.h.{index}.ln_2", width)
    own.norm("gpt.ln_f", width)
    own.norm("final_norm", width)
    own.layer("text_head", (gpt["number_text_tokens"] + 1, width))
    _head(own, width)
    return own


def _head(own, width):
    """As a trained one, it never gives the start, and it stops neither at once nor never: after about 20 codes."""
    weight, bias = kernel("indextts head", (CODES, width), 3), normal("indextts head bias", (CODES,), 0.05)
    bias[START], bias[STOP] = -30, 2
    positions = own["mel_pos_embedding.emb.weight"]
    lateness = np.clip((np.arange(len(positions)) - 14) / 6, -1, 3)
    own.fixed("mel_pos_embedding.emb.weight", positions + lateness[:, None] * weight[STOP])
    own.fixed("mel_head.weight", weight)
    own.fixed("mel_head.bias", bias)


def _clip_encoder(own, prefix, sizes, features, latents, latent_width):
    name, width, heads = f"{prefix}conditioning_encoder", sizes["output_size"], sizes["attention_heads"]
    own.layer(f"{name}.embed.conv.0", (width, 1, 3, 3))
    own.layer(f"{name}.embed.out.0", (width, width * ((features - 1) // 2)), 1 / math.sqrt(width))
    own.normal(f"{name}.embed.pos_enc.pe", (1, 5000, width), 0.7)
    own.norm(f"{name}.after_norm", width)
    for index in range(sizes["num_blocks"]):
        layer = f"{name}.encoders.{index}"
        for part in ("q", "k", "v", "out", "pos"):
            own.layer(f"{layer}.self_attn.linear_{part}", (width, width), bias=part != "pos")
        for letter in "uv":
            own.normal(f"{layer}.self_attn.pos_bias_{letter}", (heads, width // heads), 0.5)
        own.layer(f"{layer}.feed_forward.w_1", (sizes["linear_units"], width))
        own.layer(f"{layer}.feed_forward.w_2", (width, sizes["linear_units"]))
        own.layer(f"{layer}.conv_module.pointwise_conv1", (2 * width, width, 1))
        own.layer(f"{layer}.conv_module.depthwise_conv", (width, 1, 15))
        own.layer(f"{layer}.conv_module.pointwise_conv2", (width, width, 1))
        for norm in ("conv_module.norm", "norm_ff", "norm_mha", "norm_conv", "norm_final"):
            own.norm(f"{layer}.{norm}", width)
    name, hidden = f"{prefix}perceiver_encoder", int(latent_width * sizes["perceiver_mult"] * 2 / 3)
    own.layer(f"{name}.proj_context", (latent_width, width))
    own.normal(f"{name}.latents", (latents, latent_width), 0.5)
    own.normal(f"{name}.norm.gamma", (latent_width,), 0.1, 1)
    for index in range(2):
        layer = f"{name}.layers.{index}"
        own.layer(f"{layer}.0.to_q", (64 * heads, latent_width), 2, bias=False)
        own.layer(f"{layer}.0.to_kv", (128 * heads, latent_width), bias=False)
        own.layer(f"{layer}.0.to_out", (latent_width, 64 * heads), bias=False)
        own.layer(f"{layer}.1.0", (2 * hidden, latent_width))
        own.layer(f"{layer}.1.2", (latent_width, hidden))
