"""A GPT-SoVITS voice as the WebUI saves it, beside the base models that it needs.

A twin's GPT ends the speech as soon as it may, after eleven tokens.
"""

import json
import math
import pickle

import numpy as np

from tests.models.gpt_sovits import twin_encoders as encoders
from tests.models.indextts import twin_audio as indextts
from tests.support.layout import Layout
from tests.support.torch_writer import named, save_torch, text
from tests.support.values import normal

VERSIONS = ("v2ProPlus", "v2Pro", "v2", "v4", "v5dev", "v5turbo")
VARIANTS = (*VERSIONS, "v1", "v3", "v3-lora", "v4-lora", "v5dev-lora", "v5turbo-lora")
SOVITS, GPT = "twin_e8_s200.pth", "twin-e15.ckpt"
TAGS = {
    "v2Pro": b"05",
    "v2ProPlus": b"06",
    "v3": b"02",
    "v3-lora": b"03",
    "v4-lora": b"04",
    "v5dev-lora": b"07",
    "v5turbo-lora": b"08",
}
_KERNELS, _DILATIONS = [3, 7, 11], [[1, 3, 5]] * 3
_RANK = 4
BIGVGAN = "models--nvidia--bigvgan_v2_24khz_100band_256x"


def write(folder, variant="v2ProPlus", *, full=False, data=None, root=None):
    """The base models go under `root`, where several voices can share them, or else in the folder."""
    models = (root or folder) / "pretrained_models"
    version, is_lora = variant.removesuffix("-lora"), variant.endswith("-lora")
    if not models.exists():
        encoders.write(models, full=full, data=data)
    folder.mkdir(exist_ok=True)
    tensors, config = sovits(version, full), sovits_config(version, full)
    released = models
    if version == "v3":
        _write_bigvgan(models / BIGVGAN, full)
    elif has_flow(version):
        (released := models / f"gsv-{version[:2]}-pretrained").mkdir(exist_ok=True)
        save_torch(mel_vocoder(version[:2], full), released / "vocoder.pth")
    if is_lora:
        save(released / f"s2G{version}.pth", tensors, config)
        tensors = lora(tensors)
    extra = {"lora_rank": _RANK} if is_lora else {}
    save(folder / SOVITS, tensors, HParams(config), TAGS.get(variant), **extra)
    symbols = 512 if version == "v1" else 732
    save(folder / GPT, gpt(full, symbols=symbols), gpt_config(full, symbols))
    return folder


def has_flow(version):
    return version[:2] not in ("v1", "v2")


def _write_bigvgan(folder, full):
    sizes = indextts.sizes_of(full)
    folder.mkdir(exist_ok=True)
    save_torch({"generator": indextts.bigvgan(sizes, sizes.mel_stages, 100)}, folder / "bigvgan_generator.pt")
    ending = {"num_mels": 100, "use_tanh_at_final": False, "use_bias_at_final": False}
    (folder / "config.json").write_text(json.dumps(indextts.bigvgan_config(sizes, sizes.mel_stages) | ending))


class HParams(dict):
    """Saved as upstream's class of that name."""


def save(path, tensors, config, tag=None, **extra):
    def wrap(state):
        rest = b"".join(text(name) + _pickled(value) for name, value in {"config": config, **extra}.items())
        return pickle.EMPTY_DICT + pickle.MARK + text("weight") + state + rest + pickle.SETITEMS

    save_torch(tensors, path, wrap)
    if tag:
        with path.open("r+b") as file:
            file.write(tag)
    return path


def _pickled(value):
    if not isinstance(value, HParams):
        return pickle.dumps(value, 2)[2:-1]
    items = b"".join(text(k) + _pickled(HParams(v) if isinstance(v, dict) else v) for k, v in value.items())
    attributes = pickle.EMPTY_DICT + pickle.MARK + items + pickle.SETITEMS
    return named("utils", "HParams") + pickle.EMPTY_TUPLE + pickle.NEWOBJ + attributes + pickle.BUILD


def gpt_config(full, symbols=732):
    width, heads, layers = (512, 16, 24) if full else (64, 4, 2)
    sizes = {"embedding_dim": width, "hidden_dim": width, "head": heads, "linear_units": 4 * width, "n_layer": layers}
    return {"data": {"max_sec": 54}, "model": {"vocab_size": 1025, "phoneme_vocab_size": symbols, "EOS": 1024, **sizes}}


def gpt(full, *, symbols=732, tokens=1025):
    model, t = gpt_config(full)["model"], Layout("gpt")
    width = model["hidden_dim"]
    for name, rows in (("text", symbols), ("audio", tokens)):
        t.normal(f"model.ar_{name}_embedding.word_embeddings.weight", (rows, width))
        t.normal(f"model.ar_{name}_position.alpha", (1,), 0.2, 1)
    t.layer("model.bert_proj", (width, encoders.bert_config(full)["hidden_size"]))
    gain = 0.15 if full else math.sqrt(2 / 3)  # a deep post-norm stack would otherwise forget its input
    for index in range(model["n_layer"]):
        layer = f"model.h.layers.{index}"
        t.normal(f"{layer}.self_attn.in_proj_weight", (3 * width, width), 1.3 * width**-0.5)
        t.normal(f"{layer}.self_attn.in_proj_bias", (3 * width,), 0.1)
        t.layer(f"{layer}.self_attn.out_proj", (width, width), gain)
        t.layer(f"{layer}.linear1", (4 * width, width))
        t.layer(f"{layer}.linear2", (width, 4 * width), gain)
        t.norm(f"{layer}.norm1", width)
        t.norm(f"{layer}.norm2", width)
    # The last norm's first channel is large, and only the end token reads it.
    head, shift = normal("head", (tokens, width), 2 * width**-0.5), normal("shift", (width,), 0.1)
    head[:, 0], head[-1, 0], shift[0] = 0, 2, 12
    t.fixed("model.ar_predict_layer.weight", head)
    t.fixed(f"{layer}.norm2.bias", shift)
    return t


def sovits_config(version, full):
    is_plus = version == "v2ProPlus"
    width, voice = (192, 1024 if "Pro" in version else 512) if full else (16, 512 if version == "v2" else 32)
    model = {
        "inter_channels": width,
        "hidden_channels": width,
        "filter_channels": 4 * width,
        "n_heads": 2,
        "n_layers": 6 if full else 2,
        "kernel_size": 3,
        "resblock": "1",
        "resblock_kernel_sizes": _KERNELS,
        "resblock_dilation_sizes": _DILATIONS,
        "upsample_rates": [10, 8, 2, 2, 2],
        "upsample_initial_channel": (768 if is_plus else 512) // (1 if full else 8),
        "upsample_kernel_sizes": [20 if is_plus else 16, 16, 8, 2, 2],
        "gin_channels": voice,
        "semantic_frame_rate": "25hz",
    } | ({} if version == "v1" else {"version": version})
    data = {"sampling_rate": 32000, "filter_length": 2048, "hop_length": 640, "win_length": 2048}
    return {"data": data, "model": model}


def sovits(version, full, dit_width=64):
    symbols, bins = (322, 1025) if version == "v1" else (732, 704)
    model, t = sovits_config(version, full)["model"], Layout(version)
    width, voice = model["hidden_channels"], model["gin_channels"]
    wide = 512 if "Pro" in version else voice
    t.layer("ssl_proj", (768, 768, 2))
    book = "quantizer.vq.layers.0._codebook"
    for name, shape in (("embed", (1024, 768)), ("embed_avg", (1024, 768)), ("cluster_size", (1024,))):
        t.normal(f"{book}.{name}", shape)
    t.fixed(f"{book}.inited", np.ones(1))
    t.layer("enc_p.ssl_proj", (width, 768, 1))
    t.normal("enc_p.text_embedding.weight", (symbols, width))
    for name, share in (("encoder_ssl", 2), ("encoder_text", 1), ("encoder2", 2)):
        _encoder(t, f"enc_p.{name}", width, model["n_layers"] // share)
    for name, shape in (("c_pre", (wide, width)), ("text_pre", (wide, width)), ("c_post", (width, wide))):
        t.layer(f"enc_p.mrte.{name}", (*shape, 1))
    for name in "qkvo":
        t.layer(f"enc_p.mrte.cross_attention.conv_{name}", (wide, wide, 1))
    t.layer("enc_p.proj", (2 * width, width, 1), 0.6)
    t.layer("ref_enc.spectral.0.fc", (128, bins), 0.3)
    for name in ("spectral.3.fc", "slf_attn.w_qs", "slf_attn.w_ks", "slf_attn.w_vs", "slf_attn.fc"):
        t.layer(f"ref_enc.{name}", (128, 128))
    for index in range(2):
        t.layer(f"ref_enc.temporal.{index}.conv1.conv", (256, 128, 5))
    t.layer("ref_enc.fc.fc", (voice, 128))
    if "Pro" in version:
        t.layer("sv_emb", (voice, 20480 if full else 20480 // 8), 0.3)
        t.layer("ge_to512", (512, voice))
        t.normal("prelu.weight", (voice,), 0.1, 0.25)
    if not has_flow(version):
        for index in range(4):
            _wavenet(t, f"flow.flows.{2 * index}", (width // 2, width, width // 2), 4, voice, "post")
        _wavenet(t, "enc_q", (1025, width, 2 * width), 16, voice, "proj")
        sizes = model["upsample_initial_channel"], model["upsample_rates"], model["upsample_kernel_sizes"]
        _generator(t, "dec.", width, *sizes, normed=True)
        t.layer("dec.cond", (sizes[0], voice, 1), 0.5)
    else:
        features = 512 if full else 32
        t.layer("bridge.0", (features, width, 1))
        _wavenet(t, "wns1", (features,) * 3, 8 if full else 2, voice, "proj")
        t.layer("linear_mel", (100, features, 1))
        _dit(t, "cfm.estimator", features, full, dit_width, step_size=version in ("v3", "v4"))
    return t


def mel_vocoder(name, full):
    t = Layout(f"vocoder-{name}", np.float32)
    _generator(t, "", 100, 512 if full else 64, (10, 6, 2, 2, 2), (20, 12, 4, 4, 4), normed=False, gain=0.1)
    t.normal("conv_post.bias", (1,), 0.05)
    return t


def lora(base):
    """What upstream's LoRA training saves: the adapters, the parts trained in full, and every buffer."""
    t = Layout("lora")
    for name, shape in base.shapes.items():
        wrapped = name.replace("cfm.", "cfm.base_model.model.")
        if ".attn.to_" in name and name.endswith(".weight"):
            layer = wrapped.removesuffix(".weight")
            t.layer(f"{layer}.lora_A.default", (_RANK, shape[1]), bias=False)
            t.layer(f"{layer}.lora_B.default", (shape[0], _RANK), 0.5, bias=False)
        elif name.startswith(("ref_enc.", "bridge.", "wns1.", "linear_mel.")):
            t.fixed(name, base[name] * normal(name, shape, 0.2, 1))
        elif name.startswith("quantizer.") or name.endswith("inv_freq"):
            t.fixed(wrapped, base[name])
    return t


def _encoder(t, name, width, layers):
    for i in range(layers):
        for part in "qkvo":
            t.layer(f"{name}.attn_layers.{i}.conv_{part}", (width, width, 1), 0.6 if part == "o" else 1)
        for part in "kv":
            t.normal(f"{name}.attn_layers.{i}.emb_rel_{part}", (1, 9, width // 2), 0.5)
        t.layer(f"{name}.ffn_layers.{i}.conv_1", (4 * width, width, 3))
        t.layer(f"{name}.ffn_layers.{i}.conv_2", (width, 4 * width, 3), 0.6)
        for part in "12":
            t.norm(f"{name}.norm_layers_{part}.{i}", width, ("gamma", "beta"))


def _wavenet(t, name, sizes, layers, voice, last):
    inputs, width, outputs = sizes
    t.layer(f"{name}.pre", (width, inputs, 1))
    for i in range(layers):
        t.layer(f"{name}.enc.in_layers.{i}", (2 * width, width, 5), normed=True)
        t.layer(f"{name}.enc.res_skip_layers.{i}", (width if i == layers - 1 else 2 * width, width, 1), normed=True)
    t.layer(f"{name}.enc.cond_layer", (2 * width * layers, voice, 1), 0.5, normed=True)
    t.layer(f"{name}.{last}", (outputs, width, 1), 0.6)


def _generator(t, prefix, inputs, width, strides, kernels, *, normed, gain=0.7):
    t.layer(f"{prefix}conv_pre", (width, inputs, 7), gain)
    for i, (stride, taps) in enumerate(zip(strides, kernels, strict=True)):
        t.layer(f"{prefix}ups.{i}", (width, width // 2, taps), math.sqrt(stride / 2) * 1.1, bias=False, normed=normed)
        width //= 2
        t.normal(f"{prefix}ups.{i}.bias", (width,), 0.05)
        for j, size in enumerate(_KERNELS):
            for conv in (f"convs{k}.{unit}" for k in "12" for unit in range(3)):
                t.layer(f"{prefix}resblocks.{3 * i + j}.{conv}", (width, width, size), 0.8, normed=normed)
    t.layer(f"{prefix}conv_post", (1, width, 7), 0.5, bias=False)


def _dit(t, name, features, full, small_width, *, step_size):
    width, inner, depth, convs = (1024, 1024, 22, 4) if full else (small_width, 128, 2, 2)
    for embedding in ("time_embed", "d_embed")[: 1 + step_size]:
        t.layer(f"{name}.{embedding}.time_mlp.0", (width, 256))
        t.layer(f"{name}.{embedding}.time_mlp.2", (width, width))
    for block in (f"{name}.text_embed.text_blocks.{i}" for i in range(convs)):
        t.layer(f"{block}.dwconv", (features, 1, 7))
        t.norm(f"{block}.norm", features)
        t.layer(f"{block}.pwconv1", (2 * features, features))
        t.normal(f"{block}.grn.gamma", (1, 1, 2 * features), 0.3)
        t.normal(f"{block}.grn.beta", (1, 1, 2 * features), 0.1)
        t.layer(f"{block}.pwconv2", (features, 2 * features), 0.5)
    t.layer(f"{name}.input_embed.proj", (width, 200 + features))
    for i in (0, 2):
        t.layer(f"{name}.input_embed.conv_pos_embed.conv1d.{i}", (width, width // 16, 31))
    t.fixed(f"{name}.rotary_embed.inv_freq", 1e4 ** -(np.arange(0, 64, 2) / 64))
    for block in (f"{name}.transformer_blocks.{i}" for i in range(depth)):
        t.layer(f"{block}.attn_norm.linear", (6 * width, width))
        for part in "qkv":
            t.layer(f"{block}.attn.to_{part}", (inner, width), 1.2)
        t.layer(f"{block}.attn.to_out.0", (width, inner), 2)
        t.layer(f"{block}.ff.ff.0.0", (2 * width, width))
        t.layer(f"{block}.ff.ff.2", (width, 2 * width))
    t.layer(f"{name}.norm_out.linear", (2 * width, width))
    t.layer(f"{name}.proj_out", (100, width), 0.7)
