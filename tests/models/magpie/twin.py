"""Magpie's twin: the model's `.nemo` file with NanoCodec's beside it.

Random weights would never stop, so one channel of the decoder's positions is a clock that the stop code's logits read.
"""

import ast
import io
import json
import tarfile
import tempfile
from collections import UserDict
from functools import partial
from pathlib import Path

import numpy as np
import yaml

from tests.models.magpie.twin_text import text_config
from tests.support.torch_writer import save_torch
from tests.support.values import kernel, normal

VARIANTS = ("v2602", "v2607")
MODEL = "magpie_tts_multilingual_357m.nemo"
CODEC = "nemo-nano-codec-22khz-1.89kbps-21.5fps.nemo"
_MODULES = "nemo.collections.tts.modules.audio_codec_modules."
_LOSSES = "nemo.collections.tts.losses.audio_codec_loss."
_SPEAKERS = "0123456789abcdef0123456789abcdef_speakers.json"
_LEVELS, _CODEBOOKS, _VOCABULARY, _STOP = [8, 7, 6, 6], 8, 2024, 2017


def write(folder, variant="v2602", *, full=False, data=None):
    """Returns the model's path."""
    config, tensors, members = model_parts(variant, full=full, data=data)
    # v2607's archive repeats names, and the last of each is the one that counts.
    stale = {"model_config.yaml": b"model_type: stale\n"} if variant == "v2607" else {}
    write_archive(Path(folder) / MODEL, config, tensors, members, stale)
    write_archive(Path(folder) / CODEC, *codec_parts(full=full, data=data))
    return Path(folder) / MODEL


class _Lazy(UserDict):
    def __getitem__(self, name):
        return self.data[name]()


def write_archive(path, config, tensors, members=(), stale=()):
    """`tensors` maps names to functions that make them, so that one is in memory at a time."""

    def add(name, file):
        header = tarfile.TarInfo(f"./{name}")
        header.size = file.seek(0, io.SEEK_END)
        file.seek(0)
        archive.addfile(header, file)

    text = yaml.safe_dump(config, sort_keys=False, allow_unicode=True).encode()
    with tarfile.open(path, "w") as archive, tempfile.TemporaryFile(dir=path.parent) as weights:
        for name, content in (*dict(stale).items(), *dict(members).items(), ("model_config.yaml", text)):
            add(name, io.BytesIO(content))
        save_torch(_Lazy(tensors), weights)
        add("model_weights.ckpt", weights)


def listing(data, name):
    """Shapes by name, from a listing of upstream's tensors."""
    rows = (line.split("\t") for line in (data / "magpie" / name).read_text().splitlines() if line[0] != "#")
    return {row[0]: ast.literal_eval(row[1]) for row in rows}


def model_parts(variant="v2602", *, full=False, data=None):
    newer = variant == "v2607"
    width, positions = (768, 2048) if full else (64, 576)

    def stack(layers, taps, **more):
        return {
            "n_layers": layers,
            "d_model": width,
            "d_ffn": 3072 if full else 128,
            "sa_n_heads": 12 if full else 4,
            "kernel_size": taps,
            "p_dropout": 0.1,
            "p_dropout_out": 0.0,
            "has_xattn": False,
            "is_causal": True,
            "apply_norm_out": True,
            "max_length_causal_mask": positions,
            "use_learnable_pos_emb": True,
            **more,
        }

    cross_heads = 2 if newer and not full else 1
    cross = {"xa_d_head": 128 if full else 32, "xa_d_memory": width, "xa_n_heads": cross_heads}
    text, members = text_config(variant, data)
    config = {
        "target": "nemo.collections.tts.models.magpietts.MagpieTTSModel",
        "model_type": "decoder_ce",
        "codecmodel_path": "nvidia/" + CODEC.removesuffix(".nemo"),
        "embedding_dim": width,
        "context_duration_min": 10.0 if newer else 5.0,
        "context_duration_max": 10.0 if newer else 5.0,
        "prior_scaling_factor": None,
        "prior_end_step": 0,
        "prior_scaledown_start_step": 0,
        "local_transformer_type": "autoregressive",
        "local_transformer_n_layers": 2 if newer else 1,
        "local_transformer_n_heads": (12 if full else 4) if newer else 1,
        "local_transformer_hidden_dim": width if newer else 256 if full else 32,
        "encoder": stack(6 if full else 2, 3),
        "context_encoder": stack(1, 3, is_causal=False),
        "decoder": stack(12 if full else 4, 1, has_xattn=True, apply_norm_to_cond=True, **cross),
        "inference_parameters": _inference(newer, full),
        **text,
    }
    if newer:
        config |= {"frame_stacking_factor": 2, "speaker_map": f"nemo:{_SPEAKERS}"}
        config["decoder"]["make_prior_window_strict"] = False
        members[_SPEAKERS] = json.dumps({"Aria": 0, "Jason": 1, "John": 2, "Leo": 3, "Sofia": 4}).encode()
    context = (217 if newer else 110) if full else 9
    return config, _model_tensors(config, 3359 if newer else 2362, context), members


def _inference(newer, full):
    layers = {
        "estimate_alignment_from_layers": [4, 5, 8, 9] if full else [1, 3],
        "apply_prior_to_layers": list(range(2, 11)) if full else [1, 2],
    }
    common = {"max_decoder_steps": 500, "temperature": 0.6, "topk": 80, "cfg_scale": 2.5, "apply_attention_prior": True}
    if newer:
        prior = {"attention_prior_epsilon": 0.1, "attention_prior_lookahead_window": 6}
        stop = {"ignore_finished_sentence_tracking": True, "eos_detection_method": "argmax_or_multinomial_any"}
        return common | prior | layers | stop | {"start_prior_after_n_audio_steps": 0, "attention_sink_threshold": 4}
    if full:
        return common | layers | {"prior_epsilon": 0.1, "lookahead_window_size": 5}
    return {"prior_epsilon": 0.05, "lookahead_window_size": 4}  # the older names, and NeMo's defaults for the rest


def _model_tensors(config, text_ids, context):
    width, local = config["embedding_dim"], config["local_transformer_hidden_dim"]
    per_step = config.get("frame_stacking_factor", 1)
    slots = _CODEBOOKS * per_step
    tensors = {
        "_baked_embedding_T": partial(np.int64, context),
        "_baked_embedding_D": partial(np.int64, width),
        "baked_context_embedding_len": partial(np.full, 5, context, np.int64),
    }

    def add(make, name, *arguments):
        tensors[name] = partial(make, name, *arguments)

    def change(name, edit):
        make = tensors[name]

        def changed():
            edit(value := make())
            return value

        tensors[name] = changed

    def norm(name, size):
        add(normal, f"{name}.weight", (size,), 0.1, 1.0)

    def biased(name, outputs, inputs, gain):
        add(kernel, f"{name}.weight", (outputs, inputs), gain)
        add(normal, f"{name}.bias", (outputs,), 0.3)

    def transformer(name, own):
        size, hidden, taps, positions = (own[k] for k in ("d_model", "d_ffn", "kernel_size", "max_length_causal_mask"))
        gain = (2 / own["n_layers"]) ** 0.5
        add(normal, f"{name}.position_embeddings.weight", (positions, size), 0.5)
        if own.get("apply_norm_out"):
            norm(f"{name}.norm_out", size)
        for i in range(own["n_layers"]):
            layer = f"{name}.layers.{i}"
            norm(f"{layer}.norm_self", size)
            norm(f"{layer}.norm_pos_ff", size)
            tensors[f"{layer}.self_attention.causal_mask"] = lambda: np.tri(positions, dtype="f")[None, None]
            add(kernel, f"{layer}.self_attention.qkv_net.weight", (3 * size, size), 1.2)
            add(kernel, f"{layer}.self_attention.o_net.weight", (size, size), gain)
            add(kernel, f"{layer}.pos_ff.proj.conv.weight", (hidden, size, taps))
            add(kernel, f"{layer}.pos_ff.o_net.conv.weight", (size, hidden, taps), gain)
            if own.get("has_xattn"):
                inner = own["xa_n_heads"] * own["xa_d_head"]
                norm(f"{layer}.norm_xattn_query", size)
                norm(f"{layer}.norm_xattn_memory", size)
                add(kernel, f"{layer}.cross_attention.q_net.weight", (inner, size), 1.5)
                add(kernel, f"{layer}.cross_attention.kv_net.weight", (2 * inner, size))
                add(kernel, f"{layer}.cross_attention.o_net.weight", (size, inner), gain / 2)

    add(normal, "text_embedding.weight", (text_ids, width))
    add(normal, "baked_context_embedding.weight", (5, context * width))
    transformer("encoder", config["encoder"])
    transformer("decoder", config["decoder"])
    own = {"n_layers": config["local_transformer_n_layers"], "d_model": local, "d_ffn": 4 * local, "kernel_size": 1}
    transformer("local_transformer", own | {"max_length_causal_mask": slots + 2})
    biased("final_proj", slots * _VOCABULARY, width, 1.5)
    if local != width:
        biased("local_transformer_in_projection", local, width, 1.0)
    for slot in range(slots):
        add(normal, f"audio_embeddings.{slot}.weight", (_VOCABULARY, width), 1.5)
        biased(f"local_transformer_out_projections.{slot}", _VOCABULARY, local, 0.7)

    def clock(table):
        table[context:, 0] += np.minimum(np.arange(len(table) - context) * per_step * 0.25, 24)

    def read_clock(table):
        table[_STOP::_VOCABULARY, 0] += 4

    def shift_stop(amount, bias):
        bias[_STOP::_VOCABULARY] += amount

    change("decoder.position_embeddings.weight", clock)
    change("final_proj.weight", read_clock)
    change("final_proj.bias", partial(shift_stop, -16))
    for slot in range(slots):  # now and then, a sampled code stops the speech first
        change(f"local_transformer_out_projections.{slot}.bias", partial(shift_stop, -0.5))
    return tensors


def codec_parts(*, full=False, data=None):
    width, rates = 864 if full else 96, [8, 8, 4, 2, 2]
    config = {
        "target": "nemo.collections.tts.models.audio_codec.AudioCodecModel",
        "sample_rate": 22050,
        "samples_per_frame": 1024,
        "commit_loss_scale": 0.0,
        "loss_resolutions": [[32 << i, 8 << i, 32 << i] for i in range(6)],
        "mel_loss_dims": [5 << i for i in range(6)],
        "audio_encoder": {
            "_target_": _MODULES + "HiFiGANEncoder",
            "down_sample_rates": rates[::-1],
            "encoded_dim": 32,
            "base_channels": 24 if full else 2,
            "activation": "lrelu",
            "pad_mode": "replicate",
        },
        "audio_decoder": {
            "_target_": _MODULES + "CausalHiFiGANDecoder",
            "up_sample_rates": rates,
            "input_dim": 32,
            "base_channels": width,
            "activation": "half_snake",
            "output_activation": "clamp",
            "pad_mode": "zeros",
            "n_groups_equal_to_out_channels": True,
        },
        "vector_quantizer": {
            "_target_": _MODULES + "GroupFiniteScalarQuantizer",
            "num_groups": _CODEBOOKS,
            "num_levels_per_group": _LEVELS,
        },
        "generator_loss": {"_target_": _LOSSES + "GeneratorSquaredLoss"},
        "discriminator_loss": {"_target_": _LOSSES + "DiscriminatorSquaredLoss"},
    }
    tensors = {}

    def add(name, *arguments):
        tensors[name] = partial(normal, name, *arguments)

    def activation(name, channels):
        add(f"audio_decoder.{name}.activation.snake_act.alpha", (1, channels // 2, 1), 0.2, 1.0)

    def conv(name, shape, outputs, length):
        add(f"audio_decoder.{name}.conv.bias", (outputs,), 0.05)
        add(f"audio_decoder.{name}.conv.parametrizations.weight.original0", (shape[0], 1, 1), length / 8, length)
        add(f"audio_decoder.{name}.conv.parametrizations.weight.original1", shape)

    for i in range(_CODEBOOKS):
        for name, values in (("dim_base_index", [1, 8, 56, 336]), ("num_levels", _LEVELS)):
            tensors[f"vector_quantizer.fsqs.{i}.{name}"] = partial(np.reshape, np.int32(values), (1, 4, 1))
    conv("pre_conv", (width, 32, 7), width, 1.0)
    for i, rate in enumerate(rates):
        activation(f"activations.{i}", width)
        conv(f"up_sample_conv_layers.{i}", (width, 1, 2 * rate), width // 2, 0.7 * rate**0.5)
        width //= 2
        for j, taps in enumerate((3, 7, 11)):
            for k in range(3):
                for part in ("input", "skip"):
                    unit = f"res_layers.{i}.res_blocks.{j}.res_blocks.{k}.{part}"
                    activation(f"{unit}_activation", width)
                    conv(f"{unit}_conv", (width, width, taps), width, 0.6)
    activation("post_activation", width)
    conv("post_conv", (1, width, 3), 1, 0.5)

    # What only training uses: all of it where the released listing is at hand, and otherwise a sample.
    rest = {"audio_encoder.post_conv.conv.bias": (32,), "discriminator.discriminators.0.conv_post.conv.bias": (1,)}
    for name, shape in (listing(data, "tensors-nanocodec.tsv") if full and data else rest).items():
        if not name.startswith(("audio_decoder.", "vector_quantizer.")):
            add(name, shape)
    return config, tensors
