"""Chatterbox's releases. A small twin brings a small watermark; a full one is converted with the real one."""

import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

from mlx_engines.bundles.catalog.chatterbox import FAMILIES, FILES, WATERMARK
from tests.models.chatterbox import twin_s3gen as s3gen
from tests.models.chatterbox.twin_text import write_tokenizer
from tests.support.layout import Layout
from tests.support.torch_writer import save_torch
from tests.support.values import kernel, normal
from tests.unit.nn.twin_decoder import gpt2_shapes, llama_shapes

VARIANTS = tuple(FILES)
WATERMARK_WIDTH, SMALL_VOICE_ENCODER = 16, 32
_STOP = 6562


@dataclass(frozen=True)
class Backbone:
    width: int
    layers: int
    heads: int
    text_tokens: int


FULL = {
    "english": Backbone(1024, 30, 16, 704),
    "multilingual": Backbone(1024, 30, 16, 2454),
    "multilingual-v3": Backbone(1024, 30, 16, 2454),
    "turbo": Backbone(1024, 24, 16, 50276),
    "nano": Backbone(768, 12, 12, 50276),
}
SMALL = {
    "english": Backbone(64, 2, 2, 704),
    "multilingual": Backbone(32, 14, 16, 2454),  # the least that version 0.1.0 converts
    "multilingual-v3": Backbone(64, 2, 2, 2454),
    "turbo": Backbone(128, 2, 2, 300),
    "nano": Backbone(192, 1, 3, 300),
}


def layouts(variant, full):
    """By the role of each file."""
    family = FAMILIES[variant]
    sizes = s3gen.Sizes() if full else s3gen.SMALL
    return {
        "t3": _t3((FULL if full else SMALL)[variant], family == "turbo"),
        "s3gen": s3gen.s3gen(sizes, mean_flow=family == "turbo", window=family != "english"),
        "voice_encoder": _voice_encoder(256 if full else SMALL_VOICE_ENCODER),
    }


def write(folder, variant="english", *, full=False, data=None):
    for role, layout in layouts(variant, full).items():
        path = folder / FILES[variant][role]
        save_file(dict(layout), path) if path.suffix == ".safetensors" else save_torch(layout, path)
    _write_voice(folder / FILES[variant]["voice"])
    write_tokenizer(folder, variant)
    if data and (released := data / "chatterbox" / FILES[variant]["text_vocabulary"]).is_file():
        shutil.copyfile(released, folder / released.name)
    if not full:
        save_torch(_watermark(), folder / Path(WATERMARK.member).name)
    return folder


def _t3(sizes, turbo):
    layout, width, rows = Layout("t3", np.float32), sizes.width, 6563 if turbo else 8194
    if turbo:
        shapes = gpt2_shapes("tfmr.", sizes.layers, width, 8196) | {"tfmr.wte.weight": (sizes.text_tokens, width)}
    else:
        shapes = llama_shapes("tfmr.", sizes.layers, width, 4 * width, 64 * sizes.heads, 64 * sizes.heads)
        shapes["tfmr.embed_tokens.weight"] = (8, width)
    for name, shape in shapes.items():
        if len(shape) == 1:
            layout.normal(name, shape, 0.1, name.endswith("weight"))
        else:
            layout.normal(name, shape, shape[0 if turbo else 1] ** -0.5)
    layout.normal("text_emb.weight", (sizes.text_tokens, width))
    layout.normal("speech_emb.weight", (rows, width))
    layout.layer("text_head", (sizes.text_tokens, width), bias=False)
    layout.layer("cond_enc.spkr_enc", (width, 256), 16)
    # Random weights would never stop. Every twelfth position leans the way that the stop token's logit looks.
    way, head = normal("stop", (width,)), kernel("speech_head", (rows, width), 2)
    head[_STOP - 1 :] *= 0.1
    head[_STOP] = way * (16 / width)
    layout.fixed("speech_head.weight", head)
    positions = normal("positions", (8196 if turbo else 4100, width), 0.5)
    positions[11::12] += 12 * way
    layout.fixed("tfmr.wpe.weight" if turbo else "speech_pos_emb.emb.weight", positions)
    if turbo:
        layout.normal("speech_head.bias", (rows,), 0.1)
        return layout
    layout.normal("text_pos_emb.emb.weight", (2050, width), 0.5)
    layout.layer("cond_enc.emotion_adv_fc", (width, 1), 2, bias=False)
    layout.normal("cond_enc.perceiver.pre_attention_query", (1, 32, width))
    layout.norm("cond_enc.perceiver.attn.norm", width)
    for name in ("to_q", "to_k", "to_v", "proj_out"):
        layout.layer(f"cond_enc.perceiver.attn.{name}", (width, width))
    return layout


def _voice_encoder(width):
    layout = Layout("ve", np.float32)
    for i in range(3):
        for side, inputs, gain in (("ih", width if i else 40, 3 if i else 1), ("hh", width, 1)):
            layout.normal(f"lstm.weight_{side}_l{i}", (4 * width, inputs), gain * inputs**-0.5)
            # Gates that admit little and keep much: else a short clip is forgotten in the padding after it.
            name = f"lstm.bias_{side}_l{i}"
            layout.fixed(name, normal(name, (4 * width,), 0.1) + np.repeat(np.float32([-1.5, 2.5, 0, 0]), width))
    layout.layer("proj", (256, width), 3)
    layout.normal("similarity_weight", (1,))
    layout.normal("similarity_bias", (1,))
    return layout


def _watermark():
    layout, widths = Layout("perth", np.float32), (128, *[WATERMARK_WIDTH] * 6, 128)
    for i in range(7):
        name, shape = f"model.encoder.layers.{i}.conv", (widths[i + 1], widths[i], 1 if i in (0, 6) else 7)
        layout.fixed(f"{name}.weight", kernel(name, shape, 0.02 if i == 6 else 1.4))
        layout.normal(f"{name}.bias", shape[:1], 0.002)
    return layout


def _write_voice(path):
    tokens = np.random.default_rng(0).integers(0, 6561, (1, 150))
    speaker = np.abs(normal("speaker", (1, 256)))
    t3 = {
        "speaker_emb": speaker / np.linalg.norm(speaker),
        "clap_emb": None,
        "cond_prompt_speech_tokens": tokens,
        "cond_prompt_speech_emb": None,
        "emotion_adv": np.full((1, 1, 1), 0.5, np.float32),
    }
    gen = {
        "prompt_token": tokens[:, :20],
        "prompt_token_len": np.array([20]),
        "prompt_feat": normal("prompt", (1, 40, 80), 2, -4),
        "prompt_feat_len": None,
        "embedding": normal("embedding", (1, 192)),
    }
    save_torch({"t3": t3, "gen": gen}, path)
