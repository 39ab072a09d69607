"""VoxCPM's released files, with seeded random values."""

import json
import shutil
import string

import ml_dtypes
import numpy as np
from safetensors.numpy import save_file

from tests.support.layout import Layout
from tests.support.safetensors_writer import save_bfloat16
from tests.support.torch_writer import save_torch
from tests.support.values import normal

VARIANTS = ("2", "1.5", "0.5b")
DIT = "feat_decoder.estimator"
NEVER_STOPS = 1000  # as a reluctance
VAES = {
    "2": {"encoder_dim": 128, "encoder_rates": [2, 5, 8, 8], "decoder_dim": 2048, "decoder_rates": [8, 6, 5, 2, 2, 2]},
    "1.5": {"encoder_dim": 64, "encoder_rates": [2, 3, 6, 7, 7], "decoder_dim": 2048, "decoder_rates": [7, 7, 6, 3, 2]},
    "0.5b": {"encoder_dim": 128, "encoder_rates": [2, 5, 8, 8], "decoder_dim": 1536, "decoder_rates": [8, 8, 5, 2]},
}
_RATES = {
    "2": {"sample_rate": 16_000, "out_sample_rate": 48_000, "sr_bin_boundaries": [20_000, 30_000, 40_000]},
    "1.5": {"sample_rate": 44_100},
    "0.5b": {},
}
_DEPTHS = {"2": (28, 8, 12), "1.5": (24, 8, 8), "0.5b": (24, 6, 4)}  # semantic, acoustic, local
_WORDS = ["▁the", "▁boat", "▁is", "▁on", "▁tide", "ing", "你好", "世界", "▁世界", "▁中文"]


def config_of(variant, full):
    second = variant == "2"
    width, hidden = ((2048, 6144) if second else (1024, 4096)) if full else (128 if second else 64, 96)
    heads, channels = (16, 64) if full else (4, 8)
    semantic, acoustic, depth = _DEPTHS[variant] if full else (2, 1, 1)
    head = {"kv_channels": width // heads} if second else {}
    local = {"hidden_dim": 1024 if full else 64, "ffn_dim": 4096 if full else 96, "num_heads": heads}
    local |= {"num_layers": depth, **head}
    factors = np.geomspace(1.1, 30, width // heads // 2).tolist()
    # No release sets these, so one small twin does.
    unusual = variant == "0.5b" and not full
    config = {
        "architecture": "voxcpm2" if second else "voxcpm",
        "lm_config": {
            "bos_token_id": 1,
            "eos_token_id": 2,
            "hidden_size": width,
            "intermediate_size": hidden,
            "max_position_embeddings": 32768,
            "num_attention_heads": heads,
            "num_hidden_layers": semantic,
            "num_key_value_heads": 2,
            "rms_norm_eps": 1e-5,
            "rope_theta": 10_000,
            "rope_scaling": {
                "type": "longrope",
                "long_factor": factors[::-1],
                "short_factor": factors,
                "original_max_position_embeddings": 4096 if unusual else 32768,
            },
            "vocab_size": 73448 if full else 512,
            "use_mup": unusual,
            "scale_emb": 12,
            "dim_model_base": 256,
            "scale_depth": 1.4,
            **head,
        },
        "patch_size": 2 if variant == "0.5b" else 4,
        "feat_dim": channels,
        "scalar_quantization_latent_dim": (512 if second else 256) if full else 32,
        "scalar_quantization_scale": 9,
        "residual_lm_num_layers": acoustic,
        "encoder_config": local,
        "dit_config": local | {"cfm_config": {"solver": "euler", "inference_cfg_rate": 2.0}},
        "max_length": 4096 if variant == "0.5b" else 8192,
        "device": "cuda",
        "dtype": "bfloat16",
        **({"residual_lm_no_rope": True} if second else {}),
        **({"dit_mean_mode": True} if unusual else {}),
    }
    vae = VAES[variant] | _RATES[variant] | {"latent_dim": channels}
    if not full:
        vae |= {"encoder_dim": 2, "decoder_dim": 2 << len(vae["decoder_rates"])}
    return config if variant == "0.5b" and full else config | {"audio_vae_config": vae}


def shallow(config):
    """With a quarter of each stack's layers, and a small vocabulary."""
    lm, encoder, dit = (config[name] for name in ("lm_config", "encoder_config", "dit_config"))
    return config | {
        "lm_config": lm | {"num_hidden_layers": lm["num_hidden_layers"] // 4, "vocab_size": 512},
        "residual_lm_num_layers": config["residual_lm_num_layers"] // 4,
        "encoder_config": encoder | {"num_layers": encoder["num_layers"] // 4},
        "dit_config": dit | {"num_layers": dit["num_layers"] // 4},
    }


def _stack(layout, name, lm, width, hidden, heads, depth, head):
    for index in range(depth):
        layer = f"{name}.layers.{index}"
        for part, shape, gain in (
            ("self_attn.q_proj", (heads * head, width), 1.3),
            ("self_attn.k_proj", (lm["num_key_value_heads"] * head, width), 1.3),
            ("self_attn.v_proj", (lm["num_key_value_heads"] * head, width), 1),
            ("self_attn.o_proj", (width, heads * head), depth**-0.5),
            ("mlp.gate_proj", (hidden, width), 1),
            ("mlp.up_proj", (hidden, width), 1),
            ("mlp.down_proj", (width, hidden), depth**-0.5),
        ):
            layout.layer(f"{layer}.{part}", shape, gain, bias=False)
        for norm in ("input_layernorm", "post_attention_layernorm"):
            layout.normal(f"{layer}.{norm}.weight", (width,), 0.1, 1)
    layout.normal(f"{name}.norm.weight", (width,), 0.1, 1)


def model_layout(config, reluctance=0):
    """`reluctance` is taken from the logit for stopping, whose spread is about 1."""
    layout, lm = Layout("voxcpm", ml_dtypes.bfloat16), config["lm_config"]
    width, channels, digits = lm["hidden_size"], config["feat_dim"], config["scalar_quantization_latent_dim"]
    sizes = width, lm["intermediate_size"], lm["num_attention_heads"]
    head = lm.get("kv_channels") or width // lm["num_attention_heads"]
    layout.normal("base_lm.embed_tokens.weight", (lm["vocab_size"], width), 0.1 if lm["use_mup"] else 1)
    _stack(layout, "base_lm", lm, *sizes, lm["num_hidden_layers"], head)
    _stack(layout, "residual_lm", lm, *sizes, config["residual_lm_num_layers"], head)
    for name, own in (("feat_encoder.encoder", config["encoder_config"]), (f"{DIT}.decoder", config["dit_config"])):
        head = own.get("kv_channels") or own["hidden_dim"] // own["num_heads"]
        _stack(layout, name, lm, own["hidden_dim"], own["ffn_dim"], own["num_heads"], own["num_layers"], head)
    local = config["dit_config"]["hidden_dim"]
    layout.normal("feat_encoder.special_token", (1, 1, 1, local), 0.3)
    for name, shape in {
        "feat_encoder.in_proj": (local, channels),
        "enc_to_lm_proj": (width, local),
        "fsq_layer.in_proj": (digits, width),
        "fsq_layer.out_proj": (width, digits),
        "lm_to_dit_proj": (local, width),
        "res_to_dit_proj": (local, width),
        "stop_proj": (width, width),
        f"{DIT}.in_proj": (local, channels),
        f"{DIT}.cond_proj": (local, channels),
        **{f"{DIT}.{mlp}.linear_{n}": (local, local) for mlp in ("time_mlp", "delta_time_mlp") for n in (1, 2)},
        **({"fusion_concat_proj": (width, 2 * width)} if config["architecture"] == "voxcpm2" else {}),
    }.items():
        layout.layer(name, shape)
    layout.layer(f"{DIT}.out_proj", (channels, local), 0.7)
    # One unit is nearly constant, and stands in for the bias that the head lacks.
    bias, weight = normal("stop bias", (width,), 0.05), normal("stop head", (2, width), 2 * width**-0.5)
    bias[0], weight[:, 0] = 32, (reluctance / 32, 0)
    layout.fixed("stop_proj.bias", bias)
    layout.fixed("stop_head.weight", weight)
    return layout


def _units(layout, name, first, width):
    for index in range(first, first + 3):
        for step, (shape, gain) in enumerate((((width, 1, 7), 1), ((width, width, 1), 0.3))):
            layout.normal(f"{name}.{index}.block.{2 * step}.alpha", (1, width, 1), 0.15, 1)
            layout.layer(f"{name}.{index}.block.{2 * step + 1}", shape, gain, normed=True)


def vae_layout(config, variant):
    layout, channels = Layout("voxcpm vae", np.float32), config["feat_dim"]
    sizes = config.get("audio_vae_config", VAES[variant])
    width = sizes["encoder_dim"]
    layout.layer("encoder.block.0", (width, 1, 7), 3, normed=True)
    for index, stride in enumerate(sizes["encoder_rates"], 1):
        _units(layout, f"encoder.block.{index}.block", 0, width)
        layout.normal(f"encoder.block.{index}.block.3.alpha", (1, width, 1), 0.15, 1)
        layout.layer(f"encoder.block.{index}.block.4", (2 * width, width, 2 * stride), 0.7, normed=True)
        width *= 2
    for name in ("mu", "logvar"):
        layout.layer(f"encoder.fc_{name}", (channels, width, 3), normed=True)
    width = sizes["decoder_dim"]
    layout.layer("decoder.model.0", (channels, 1, 7), normed=True)
    layout.layer("decoder.model.1", (width, channels, 1), 0.5, normed=True)
    if bounds := sizes.get("sr_bin_boundaries"):
        layout.fixed("decoder.sr_bin_boundaries", np.array(bounds, np.int32))
    for index, stride in enumerate(sizes["decoder_rates"], 2):
        name = f"decoder.model.{index}.block"
        if bounds:
            layout.normal(f"decoder.sr_cond_model.{index}.scale_embed.weight", (len(bounds) + 1, width), 0.1, 1)
            layout.normal(f"decoder.sr_cond_model.{index}.bias_embed.weight", (len(bounds) + 1, width), 0.05)
        layout.normal(f"{name}.0.alpha", (1, width, 1), 0.15, 1)
        layout.layer(f"{name}.1", (width, width // 2, 2 * stride), 0.45 * stride**0.5, bias=False, normed=True)
        width //= 2
        layout.normal(f"{name}.1.bias", (width,), 0.05)
        _units(layout, name, 2, width)
    layout.normal(f"decoder.model.{index + 1}.alpha", (1, width, 1), 0.15, 1)
    layout.layer(f"decoder.model.{index + 2}", (1, width, 7), 0.3, normed=True)
    return layout


def tokenizer_of():
    """Llama's kind, with the release's control tokens at their ids."""
    pieces = ["<unk>", "<s>", "</s>", *(f"<reserved_{index}>" for index in range(3, 101))]
    pieces += ["<|audio_start|>", "<|audio_end|>", "<|ref_audio_start|>", "<|ref_audio_end|>"]
    pieces += [*(f"<0x{byte:02X}>" for byte in range(256)), *string.ascii_letters, *"▁.,!?()，。你好世界中文"]
    steps = dict.fromkeys((word[:end], word[end]) for word in _WORDS for end in range(1, len(word)))
    pieces += ["".join(step) for step in steps]
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False) | {"special": True}
    spaces = [{"type": "Prepend", "prepend": "▁"}, {"type": "Replace", "pattern": {"String": " "}, "content": "▁"}]
    return {
        "version": "1.0",
        "added_tokens": [{"id": index, "content": piece, **flags} for index, piece in enumerate(pieces[:3])],
        "normalizer": {"type": "Sequence", "normalizers": spaces},
        "model": {
            "type": "BPE",
            "unk_token": "<unk>",
            "byte_fallback": True,
            "vocab": {piece: index for index, piece in enumerate(pieces)},
            "merges": [" ".join(step) for step in steps],
        },
    }


def write(folder, variant="2", *, full=False, data=None, reluctance=0, config=None):
    """A full twin takes the released config and tokenizer from `data`, where that has them."""
    released = data and data / "voxcpm" / variant
    is_released = full and released and released.is_dir()
    config = config or (
        json.loads((released / "config.json").read_bytes()) if is_released else config_of(variant, full)
    )
    model = model_layout(config, reluctance)
    if variant == "0.5b":
        save_torch({"state_dict": model}, folder / "pytorch_model.bin")
    else:
        save_bfloat16(folder / "model.safetensors", model.shapes, lambda name, _: model[name])
    save_torch({"state_dict": vae_layout(config, variant)}, folder / "audiovae.pth")
    for name, content in {
        "config.json": config,
        "tokenizer.json": tokenizer_of(),
        "tokenizer_config.json": {"tokenizer_class": "LlamaTokenizer", "legacy": True},
    }.items():
        (folder / name).write_text(json.dumps(content))
    if is_released:
        shutil.copyfile(released / "tokenizer.json", folder / "tokenizer.json")
    return folder


def write_lora(folder, base, named=None):
    """What upstream's trainer saves, with every group of layers adapted."""
    config, rank, tensors = json.loads((base / "config.json").read_bytes()), 4, {}
    for name, shape in model_layout(config).shapes.items():
        layer = name.removesuffix(".weight")
        in_attention = ".self_attn." in name and not name.startswith("feat_encoder")
        if in_attention or layer in ("enc_to_lm_proj", "lm_to_dit_proj", "res_to_dit_proj", "fusion_concat_proj"):
            tensors[f"{layer}.lora_A"] = normal(f"{layer} A", (rank, shape[1]), shape[1] ** -0.5)
            tensors[f"{layer}.lora_B"] = normal(f"{layer} B", (shape[0], rank), 0.1)
    folder.mkdir(parents=True, exist_ok=True)
    save_file(tensors, folder / "lora_weights.safetensors")
    own = {"enable_lm": True, "enable_dit": True, "enable_proj": True, "r": rank, "alpha": 6, "dropout": 0.0}
    (folder / "lora_config.json").write_text(json.dumps({"base_model": named or str(base), "lora_config": own}))
    return folder
