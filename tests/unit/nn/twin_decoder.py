"""Small Llama, Qwen3 and GPT-2 models as transformers saves them."""

import json

from safetensors.numpy import save_file

from tests.support.values import kernel, normal

_LLAMA3 = {"rope_type": "llama3", "factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0}
_SIZES = {"hidden_size": 64, "intermediate_size": 128, "num_attention_heads": 4, "num_key_value_heads": 2}
_SHARED = {**_SIZES, "head_dim": 32, "rms_norm_eps": 1e-5, "rope_theta": 1000.0, "num_hidden_layers": 2}
VARIANTS = {
    "llama": {**_SHARED, "attention_bias": True, "rope_scaling": {**_LLAMA3, "original_max_position_embeddings": 64}},
    "qwen3": _SHARED,
    "gpt2": {"n_embd": 64, "n_head": 2, "n_layer": 2, "n_positions": 400},
}


def llama_shapes(prefix, layers, width, hidden, query_width, key_width):
    shapes = {f"{prefix}norm.weight": (width,)}
    inside = {
        "input_layernorm": (width,),
        "post_attention_layernorm": (width,),
        "self_attn.q_proj": (query_width, width),
        "self_attn.k_proj": (key_width, width),
        "self_attn.v_proj": (key_width, width),
        "self_attn.o_proj": (width, query_width),
        "mlp.gate_proj": (hidden, width),
        "mlp.up_proj": (hidden, width),
        "mlp.down_proj": (width, hidden),
    }
    return shapes | {f"{prefix}layers.{i}.{name}.weight": inside[name] for i in range(layers) for name in inside}


def gpt2_shapes(prefix, layers, width, positions):
    inside = {"ln_1": (width,), "ln_2": (width,), "attn.c_attn": (width, 3 * width), "attn.c_proj": (width, width)}
    inside |= {"mlp.c_fc": (width, 4 * width), "mlp.c_proj": (4 * width, width)}
    parts = {"ln_f": (width,)} | {f"h.{i}.{name}": inside[name] for i in range(layers) for name in inside}
    shapes = {f"{prefix}wpe.weight": (positions, width)}
    for name, shape in parts.items():
        shapes |= {f"{prefix}{name}.weight": shape, f"{prefix}{name}.bias": shape[-1:]}
    return shapes


def write(folder, variant="llama", *, full=False, data=None, **changes):
    config = {"model_type": variant, "vocab_size": 8, **VARIANTS[variant], **changes}
    if variant == "gpt2":
        shapes = gpt2_shapes("transformer.", 2, 64, 400) | {"transformer.wte.weight": (8, 64)}
    else:
        shapes = llama_shapes("model.", config["num_hidden_layers"], 64, 128, 128, 64)
        for name, shape in list(shapes.items()):
            if config.get("attention_bias") and "self_attn" in name:
                shapes[name.replace("weight", "bias")] = shape[:1]
            if variant == "qwen3" and name.endswith(("q_proj.weight", "k_proj.weight")):
                shapes[name.replace("proj", "norm")] = (32,)
        shapes["model.embed_tokens.weight"] = (8, 64)
    tensors = {
        name: kernel(name, shape) if len(shape) > 1 else normal(name, shape, 0.1, name.endswith("weight"))
        for name, shape in shapes.items()
    }
    save_file(tensors, folder / "model.safetensors")
    (folder / "config.json").write_text(json.dumps(config))
    return folder
