"""The emotion model's folder, with random weights. Some subwords are whole scores, so that its answers hold some."""

import json
from pathlib import Path

import ml_dtypes
import numpy as np
from safetensors.numpy import save_file

from mlx_engines.bundles.catalog.indextts_emotion import FOLDER
from mlx_engines.g2p.bpe import byte_level_token
from mlx_engines.g2p.models.qwen3_tts import describe
from tests.models.qwen3_tts.twin import vocabulary_files
from tests.support.layout import Layout
from tests.support.values import normal

VARIANTS = ("0.6b",)
_NAMES = ("高兴", "愤怒", "悲伤", "恐惧", "反感", "低落", "惊讶", "自然")
_SCORES = [f'"{name}": {score}, ' for name in _NAMES for score in (0.15, 0.6)]
_SIZES = ("hidden_size", "intermediate_size", "num_hidden_layers", "num_attention_heads", "num_key_value_heads")
_FULL = dict(zip(_SIZES, (1024, 3072, 28, 16, 8), strict=True), head_dim=128, vocab_size=151_936)
_SMALL = dict(zip(_SIZES, (64, 128, 2, 4, 2), strict=True), head_dim=32)


def write(folder, variant="0.6b", *, full=False, data=None):
    folder = Path(folder, FOLDER)
    folder.mkdir(parents=True, exist_ok=True)
    vocabulary, merges = vocabulary_files(data)
    subwords = json.loads(vocabulary)
    first_score = len(subwords)
    subwords |= {byte_level_token(score.encode()): number for number, score in enumerate(_SCORES, first_score)}
    tokenizer, end = describe(subwords, merges.decode())
    plain = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    tokenizer["added_tokens"] = [
        {"id": end, "content": "<|endoftext|>", "special": True, **plain},
        {"id": end + 1, "content": "</think>", "special": False, **plain},
    ]
    config = {
        "model_type": "qwen3",
        "vocab_size": end + 8,
        **(_FULL if full else _SMALL),
        "eos_token_id": end,
        "rms_norm_eps": 1e-6,
        "rope_theta": 1_000_000,
        "tie_word_embeddings": True,
    }
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    (folder / "config.json").write_text(json.dumps(config))
    save_file(dict(_tensors(config, slice(first_score, end + 1))), folder / "model.safetensors", {"format": "pt"})
    return folder


def _tensors(config, likely):
    tensors = Layout("emotion", ml_dtypes.bfloat16)
    width, hidden, layers, heads, kv_heads = (config[size] for size in _SIZES)
    head = config["head_dim"]
    table = normal("emotion tokens", (config["vocab_size"], width), 0.1).astype(np.float32)
    table[likely] *= 4
    tensors.fixed("model.embed_tokens.weight", table)
    shapes = {
        "self_attn.q_proj": (heads * head, width),
        "self_attn.k_proj": (kv_heads * head, width),
        "self_attn.v_proj": (kv_heads * head, width),
        "self_attn.o_proj": (width, heads * head),
        "mlp.gate_proj": (hidden, width),
        "mlp.up_proj": (hidden, width),
        "mlp.down_proj": (width, hidden),
    }
    norms = {"input_layernorm": width, "post_attention_layernorm": width}
    norms |= {"self_attn.q_norm": head, "self_attn.k_norm": head}
    for layer in range(layers):
        for name, shape in shapes.items():
            # Strong enough to hide the last token, which a tied head would otherwise repeat for ever.
            tensors.layer(f"model.layers.{layer}.{name}", shape, 2.0, bias=False)
        for name, size in norms.items():
            tensors.normal(f"model.layers.{layer}.{name}.weight", (size,), 0.1, 1)
    tensors.normal("model.norm.weight", (width,), 0.1, 1)
    return tensors
