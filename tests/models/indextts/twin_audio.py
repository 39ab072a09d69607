"""Every file of a release but the GPT's and the text's, with other publishers' models where upstream keeps them."""

import json
import math
from dataclasses import dataclass

import numpy as np
from safetensors.numpy import save_file

from tests.models.chatterbox.twin_encoders import campplus
from tests.support.layout import Layout
from tests.support.torch_writer import save_torch

ASSETS = {  # by the reference's names
    "indextts/w2v-bert": "hf_cache/w2v-bert-2.0",
    "indextts/semantic-codec": "hf_cache/semantic_codec",
    "indextts/campplus": "hf_cache",
    "indextts/bigvgan": "hf_cache/bigvgan",
}
CODES = 8192
# What the released checkpoints hold for each anti-aliasing filter: its first half.
_FILTER = [0.0020289647, 0.0093894657, -0.0255434588, -0.0576573834, 0.1285725832, 0.4432097971]


@dataclass(frozen=True)
class Sizes:
    features: int = 1024
    w2v_layers: int = 24
    w2v_heads: int = 16
    campplus: int = 32
    ecapa: int = 512
    speaker: int = 512
    codec: tuple = (384, 2048, 12)
    dit: int = 512
    dit_heads: int = 8
    dit_layers: int = 13
    wavenet_layers: int = 8
    regulator_layers: int = 4
    vocoder: int = 1536
    mel_stages: tuple = ((4, 8), (4, 8), (2, 4), (2, 4), (2, 4), (2, 4))  # strides and kernel sizes
    latent_stages: tuple = ((4, 8), (4, 8), (4, 4), (4, 4), (2, 4), (2, 4))
    kernels: tuple = (3, 7, 11)
    dilations: tuple = (1, 3, 5)


SMALL = Sizes(
    features=32,
    w2v_layers=18,
    w2v_heads=2,
    campplus=4,
    ecapa=32,
    speaker=24,
    codec=(24, 48, 2),
    dit=64,
    dit_heads=2,
    dit_layers=5,
    wavenet_layers=2,
    regulator_layers=2,
    vocoder=16,
    mel_stages=((16, 32), (16, 32)),
    latent_stages=((32, 64), (32, 32)),
    kernels=(3, 7),
    dilations=(1, 3),
)


def sizes_of(full):
    return Sizes() if full else SMALL


def feature_width(full=False):
    return sizes_of(full).features


def _layout(name):
    return Layout(f"indextts {name}", np.float32)


class _Prefixed(Layout):
    """Another layout's tensors, without its prefix."""

    def __init__(self, layout, prefix):
        super().__init__("", np.float32)
        for name in layout:
            self.shapes[name.removeprefix(prefix)] = layout.shapes[name]
            self._makers[name.removeprefix(prefix)] = layout._makers[name]


def w2v_bert(sizes):
    layout, width = _layout("w2v-bert"), sizes.features
    layout.normal("masked_spec_embed", (width,))
    layout.norm("feature_projection.layer_norm", 160)
    layout.layer("feature_projection.projection", (width, 160))
    for layer in (f"encoder.layers.{index}" for index in range(sizes.w2v_layers)):
        for name in ("ffn1_", "ffn2_", "self_attn_", "final_", "conv_module.", "conv_module.depthwise_"):
            layout.norm(f"{layer}.{name}layer_norm", width)
        for name in ("ffn1", "ffn2"):
            layout.layer(f"{layer}.{name}.intermediate_dense", (4 * width, width))
            layout.layer(f"{layer}.{name}.output_dense", (width, 4 * width), 0.5)
        for name, gain in (("q", 1.5), ("k", 1), ("v", 1), ("out", 0.4)):
            layout.layer(f"{layer}.self_attn.linear_{name}", (width, width), gain)
        layout.normal(f"{layer}.self_attn.distance_embedding.weight", (73, width // sizes.w2v_heads), 0.7)
        layout.layer(f"{layer}.conv_module.pointwise_conv1", (2 * width, width, 1), bias=False)
        layout.layer(f"{layer}.conv_module.depthwise_conv", (width, 1, 31), bias=False)
        layout.layer(f"{layer}.conv_module.pointwise_conv2", (width, width, 1), 0.3, bias=False)
    return layout


def w2v_bert_config(sizes):
    return {
        "model_type": "wav2vec2-bert",
        "hidden_size": sizes.features,
        "intermediate_size": 4 * sizes.features,
        "num_hidden_layers": sizes.w2v_layers,
        "num_attention_heads": sizes.w2v_heads,
        "feature_projection_input_dim": 160,
        "hidden_act": "swish",
        "layer_norm_eps": 1e-5,
        "position_embeddings_type": "relative_key",
        "left_max_position_embeddings": 64,
        "right_max_position_embeddings": 8,
        "conv_depthwise_kernel_size": 31,
        "add_adapter": False,
    }


def statistics(sizes):
    layout = _layout("statistics")
    layout.normal("mean", (sizes.features,), 0.2)
    layout.normal("var", (sizes.features,), 0.15, 1.3)
    return layout


def codec(sizes, version):
    layout, features, (width, hidden, depth) = _layout(f"codec {version}"), sizes.features, sizes.codec
    for half in ("encoder", "decoder"):
        layout.layer(f"{half}.0.embed", (width, features, 7))
        for block in (f"{half}.0.convnext.{index}" for index in range(depth)):
            layout.layer(f"{block}.dwconv", (width, 1, 7))
            layout.norm(f"{block}.norm", width)
            layout.layer(f"{block}.pwconv1", (hidden, width))
            layout.layer(f"{block}.pwconv2", (width, hidden))
            layout.normal(f"{block}.gamma", (width,), 0.1, 0.4)
        layout.norm(f"{half}.0.norm", width)
        layout.norm(f"{half}.0.final_layer_norm", width)
        layout.layer(f"{half}.1", (features, width))
    layout.layer("quantizer.quantizers.0.in_project", (8, features, 1), normed=True)
    layout.layer("quantizer.quantizers.0.out_project", (features, 8, 1), normed=True)
    layout.normal("quantizer.quantizers.0.codebook.weight", (CODES, 8))
    for name in ("down", "up") if version == "2.5" else ():
        layout.layer(name, (features, features, 3))
    return layout


def _normed_linear(layout, name, outputs, inputs):
    layout.normal(f"{name}.weight_v", (outputs, inputs), 0.3)
    layout.normal(f"{name}.weight_g", (outputs, 1), 0.1, 1)
    layout.normal(f"{name}.bias", (outputs,), 0.05)


def estimator(sizes, version):
    layout, width = _layout(f"cfm {version}"), sizes.dit
    hidden = math.ceil(8 * width // 3 / 256) * 256

    def layer(name, *shape, gain=1.0, **options):
        layout.layer(f"estimator.{name}", shape, gain, **options)

    def adaptive_norm(name):
        layout.normal(f"estimator.{name}.norm.weight", (width,), 0.1, 1)
        layer(f"{name}.project_layer", 2 * width, width, gain=1.5)

    layout.fixed("estimator.input_pos", np.arange(16384))
    for block in (f"transformer.layers.{index}" for index in range(sizes.dit_layers)):
        layer(f"{block}.attention.wqkv", 3 * width, width, gain=1.3, bias=False)
        layer(f"{block}.attention.wo", width, width, gain=0.5, bias=False)
        for name in ("w1", "w3"):
            layer(f"{block}.feed_forward.{name}", hidden, width, bias=False)
        layer(f"{block}.feed_forward.w2", width, hidden, gain=0.5, bias=False)
        adaptive_norm(f"{block}.attention_norm")
        adaptive_norm(f"{block}.ffn_norm")
        layer(f"{block}.skip_in_linear", width, 2 * width)
    adaptive_norm("transformer.norm")
    for name in ("t_embedder", "t_embedder2"):
        layout.fixed(f"estimator.{name}.freqs", 1e4 ** -(np.arange(128) / 128))
        layer(f"{name}.mlp.0", width, 256, gain=1.4)
        layer(f"{name}.mlp.2", width, width)
    _normed_linear(layout, "estimator.x_embedder", width, 80)
    layout.normal("estimator.cond_embedder.weight", (1024, width))
    layout.normal("estimator.content_mask_embedder.weight", (1, width))
    for name in ("cond_projection", "conv1", "res_projection"):
        layer(name, width, width)
    layer("cond_x_merge_linear", width, width + 2 * 80 + 192)
    layer("skip_linear", width, width + 80)
    count = sizes.wavenet_layers
    layer("wavenet.cond_layer.conv.conv", 2 * width * count, width, 1, normed=True)
    for index in range(count):
        layer(f"wavenet.in_layers.{index}.conv.conv", 2 * width, width, 5, normed=True)
        mixed = width if index == count - 1 else 2 * width
        layer(f"wavenet.res_skip_layers.{index}.conv.conv", mixed, width, 1, normed=True)
    _normed_linear(layout, "estimator.final_layer.linear", width, width)
    layer("final_layer.adaLN_modulation.1", 2 * width, width)
    layer("conv2", 80, width, 1)
    return layout


def regulator(sizes, version):
    layout, width = _layout(f"regulator {version}"), sizes.dit
    layout.normal("mask_token", (1, width))
    layout.normal("embedding.weight", (2048, width))
    layout.layer("content_in_proj", (width, sizes.features))
    for index in range(sizes.regulator_layers):
        layout.layer(f"model.{3 * index}", (width, width, 3))
        layout.norm(f"model.{3 * index + 1}", width)
    layout.layer(f"model.{3 * sizes.regulator_layers}", (width, width, 1), 2)
    return layout


def gpt_layer(sizes, gpt_width):
    layout = _layout("gpt_layer")
    for index, shape in enumerate(((256, gpt_width), (128, 256), (sizes.features, 128))):
        layout.layer(str(index), shape)
    return layout


def bigvgan_config(sizes, stages):
    return {
        "resblock": "1",
        "upsample_rates": [stride for stride, _ in stages],
        "upsample_kernel_sizes": [kernel for _, kernel in stages],
        "upsample_initial_channel": sizes.vocoder,
        "resblock_kernel_sizes": list(sizes.kernels),
        "resblock_dilation_sizes": [list(sizes.dilations) for _ in sizes.kernels],
        "activation": "snakebeta",
        "snake_logscale": True,
    }


def bigvgan(sizes, stages, inputs, speaker=0):
    layout, width = _layout(f"bigvgan {speaker}"), sizes.vocoder
    low_pass = np.array([*_FILTER, *reversed(_FILTER)])[None, None]

    def activation(name):
        layout.normal(f"{name}.act.alpha", (width,), 0.3)
        layout.normal(f"{name}.act.beta", (width,), 0.3, 0.5)
        layout.fixed(f"{name}.upsample.filter", low_pass)
        layout.fixed(f"{name}.downsample.lowpass.filter", low_pass)

    layout.layer("conv_pre", (width, inputs, 7), 0.5, normed=True)
    if speaker:
        layout.layer("cond_layer", (width, speaker, 1), 0.3)
    for index, (stride, kernel) in enumerate(stages):
        gain = math.sqrt(stride / 2.5)
        layout.normal(f"ups.{index}.0.weight_v", (width, width // 2, kernel), 0.3)
        layout.normal(f"ups.{index}.0.weight_g", (width, 1, 1), 0.1 * gain, gain)
        width //= 2
        layout.normal(f"ups.{index}.0.bias", (width,), 0.05)
        if speaker:
            layout.layer(f"conds.{index}", (width, speaker, 1), 0.2)
        for number, size in enumerate(sizes.kernels, index * len(sizes.kernels)):
            for step in range(2 * len(sizes.dilations)):
                activation(f"resblocks.{number}.activations.{step}")
                layout.layer(
                    f"resblocks.{number}.convs{step % 2 + 1}.{step // 2}", (width, width, size), 0.5, normed=True
                )
    activation("activation_post")
    layout.layer("conv_post", (1, width, 7), 0.25, bias=bool(speaker), normed=True)
    return layout


def ecapa(layout, sizes):
    width, narrow = sizes.ecapa, sizes.ecapa // 4

    def norm(name, width):
        layout.norm(f"speaker_encoder.{name}.norm", width)
        layout.normal(f"speaker_encoder.{name}.norm.running_mean", (width,), 0.1, 0.4)
        layout.normal(f"speaker_encoder.{name}.norm.running_var", (width,), 0.1, 1)
        layout.fixed(f"speaker_encoder.{name}.norm.num_batches_tracked", np.array(7, np.int64))

    def conv(name, *shape, gain=1.0):
        layout.layer(f"speaker_encoder.{name}.conv", shape, gain)

    def tdnn(name, *shape, gain=1.4):
        conv(f"{name}.conv", *shape, gain=gain)
        norm(f"{name}.norm", shape[0])

    tdnn("blocks.0", width, 100, 5, gain=0.5)
    for block in ("blocks.1", "blocks.2", "blocks.3"):
        for name in ("tdnn1", "tdnn2"):
            tdnn(f"{block}.{name}", width, width, 1)
        for link in range(7):
            tdnn(f"{block}.res2net_block.blocks.{link}", width // 8, width // 8, 3)
        conv(f"{block}.se_block.conv1", narrow, width, 1)
        conv(f"{block}.se_block.conv2", width, narrow, 1)
    tdnn("mfa", 3 * width, 3 * width, 1)
    tdnn("asp.tdnn", narrow, 9 * width, 1)
    conv("asp.conv", 3 * width, narrow, 1, gain=2)
    norm("asp_bn", 6 * width)
    conv("fc", sizes.speaker, 6 * width, 1)
    return layout


def settings(sizes):
    """Of versions 2 and 2.5."""
    width, hidden, depth = sizes.codec
    vocos = {"vocos_dim": width, "vocos_intermediate_dim": hidden, "vocos_num_layers": depth}
    spectrum = {"n_fft": 1024, "win_length": 1024, "hop_length": 256, "n_mels": 80, "fmin": 0, "fmax": "None"}
    regulating = {"channels": sizes.dit, "is_discrete": False, "in_channels": sizes.features}
    regulating |= {"content_codebook_size": 2048, "sampling_ratios": [1] * sizes.regulator_layers}
    dit = {"hidden_dim": sizes.dit, "num_heads": sizes.dit_heads, "depth": sizes.dit_layers, "in_channels": 80}
    dit |= {"content_dim": sizes.dit, "content_codebook_size": 1024, "content_type": "discrete"}
    dit |= {"final_layer_type": "wavenet", "class_dropout_prob": 0.1}
    dit |= dict.fromkeys(("style_condition", "long_skip_connection", "uvit_skip_connection"), True)
    dit |= dict.fromkeys(("is_causal", "zero_prompt_speech_token", "time_as_token", "style_as_token"), False)
    wavenet = {"hidden_dim": sizes.dit, "num_layers": sizes.wavenet_layers, "kernel_size": 5, "dilation_rate": 1}
    return {
        "semantic_codec": {"codebook_size": CODES, "hidden_size": sizes.features, "codebook_dim": 8} | vocos,
        "s2mel": {
            "preprocess_params": {"sr": 22_050, "spect_params": spectrum},
            "dit_type": "DiT",
            "reg_loss_type": "l1",
            "style_encoder": {"dim": 192},
            "length_regulator": regulating,
            "DiT": dit,
            "wavenet": wavenet | {"p_dropout": 0.2, "style_condition": True},
        },
        "w2v_stat": "wav2vec2bert_stats.pt",
        "s2mel_checkpoint": "s2mel.pth",
    }


def write_audio(folder, version, full=False, gpt_width=None):
    """Returns these networks' sections of config.yaml."""
    sizes, gpt_width = sizes_of(full), gpt_width or (1280 if full else 64)
    folder.mkdir(parents=True, exist_ok=True)
    if version == "1.5":
        generator = ecapa(bigvgan(sizes, sizes.latent_stages, gpt_width, sizes.speaker), sizes)
        save_torch({"generator": generator}, folder / "bigvgan_generator.pth")
        config = bigvgan_config(sizes, sizes.latent_stages) | {"gpt_dim": gpt_width, "num_mels": 100}
        config |= {"speaker_embedding_dim": sizes.speaker, "cond_d_vector_in_each_upsampling_layer": True}
        return {"bigvgan": config | {"feat_upsample": False}, "bigvgan_checkpoint": "bigvgan_generator.pth"}

    def asset(name, file):
        (folder / ASSETS[f"indextts/{name}"]).mkdir(parents=True, exist_ok=True)
        return folder / ASSETS[f"indextts/{name}"] / file

    save_file(dict(w2v_bert(sizes)), asset("w2v-bert", "model.safetensors"), {"format": "pt"})
    asset("w2v-bert", "config.json").write_text(json.dumps(w2v_bert_config(sizes)))
    save_torch(statistics(sizes), folder / "wav2vec2bert_stats.pt")
    if version == "2":
        save_file(dict(codec(sizes, version)), asset("semantic-codec", "model.safetensors"))
    else:
        save_torch({"model": codec(sizes, version)}, folder / "codec.pth")
    networks = {"cfm": estimator(sizes, version), "length_regulator": regulator(sizes, version)}
    save_torch({"net": networks | {"gpt_layer": gpt_layer(sizes, gpt_width)}}, folder / "s2mel.pth")
    campplus(speaker_encoder := _layout("campplus"), sizes.campplus)
    save_torch(_Prefixed(speaker_encoder, "speaker_encoder."), asset("campplus", "campplus_cn_common.bin"))
    save_torch({"generator": bigvgan(sizes, sizes.mel_stages, 80)}, asset("bigvgan", "bigvgan_generator.pt"))
    config = bigvgan_config(sizes, sizes.mel_stages) | {"num_mels": 80}
    config |= {"use_tanh_at_final": False, "use_bias_at_final": False}
    asset("bigvgan", "config.json").write_text(json.dumps(config))
    return settings(sizes)
