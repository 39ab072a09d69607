"""The recipe for Piper voices: `NAME.onnx` with `NAME.onnx.json`."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from mlx_engines.bundles.manifest import CONFIG_NAME
from mlx_engines.converters.conversion import Conversion, Description, Recipe, Tier, only_file
from mlx_engines.converters.copier import TensorCopier
from mlx_engines.converters.formats.onnx_file import OnnxGraph, attributes
from mlx_engines.converters.networks.vits import VitsParts, copy_odd_conv
from mlx_engines.converters.tensors import Checkpoint, LazyTensor
from mlx_engines.errors import CheckpointError


def locate(source: Path) -> dict[str, Path]:
    model = only_file(source, "*.onnx")
    config = model.with_name(f"{model.name}.json")
    if not config.is_file():
        raise CheckpointError(f"{config} is missing; a Piper voice is NAME.onnx with NAME.onnx.json beside it")
    return {"model": model, "config": config}


def convert(files: Mapping[str, Path], out: Conversion) -> Description:
    source, geometry = _read_weights(files["model"])
    parts = VitsParts(source, out, geometry)
    wide = TensorCopier(source, out, Tier.WIDE)

    symbols, width = wide.tensor("enc_p.emb.weight", "encoder.embedding.weight", None, None)
    # At 4 bits the encoder leaves the latents 7 dB above their error, and words are lost; the flow leaves 19 dB.
    parts.encoder("enc_p.encoder", "encoder.layers", width, Tier.SENSITIVE)
    channels = wide.pointwise_conv("enc_p.proj", "encoder.prior", width, None) // 2
    speakers, speaker_width = source.shape("emb_g.weight", None, None) if "emb_g.weight" in source else (1, 0)
    if speaker_width:
        wide.embedding("emb_g", "speakers", speakers, speaker_width)
    _durations(parts, width, speaker_width)
    parts.flow("flow", "flow", channels, speaker_width, Tier.BULK)
    vocoder = parts.vocoder("dec", "vocoder", channels, speaker_width)
    source.check_all_used()

    try:
        voice = json.loads(files["config"].read_bytes())
        names = _speaker_names(voice, speakers)
        out.writer.add_json("tokenizer.json", _tokenizer(voice, symbols))
        out.writer.add_json(CONFIG_NAME, {"vocoder": vocoder, "defaults": _defaults(voice)})
        language = voice.get("language", {}).get("code") or voice["espeak"]["voice"]
        if (sample_rate := int(voice["audio"]["sample_rate"])) <= 0:
            raise ValueError("the sample rate is not positive")
        default = names[voice.get("default_speaker_id", 0)]
        return Description(files["model"].stem, sample_rate, names, default, (language.replace("_", "-"),))
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError) as error:
        cause = f"no {error}" if isinstance(error, KeyError) else error
        raise CheckpointError(f"{files['config']} is not this voice's config ({cause})") from error


def _read_weights(path: Path) -> tuple[Checkpoint, dict[str, int]]:
    """The tensors under their torch names, and each convolution's dilation or stride.

    Export renames whatever it folded. Older voices have no node names either, so names come from the wiring.
    """
    graph = OnnxGraph(path)
    named: dict[str, LazyTensor] = {}
    renamed, geometry = set(), {}

    def rename(old: str, new: str) -> None:
        if old in graph.tensors:
            named[new] = graph.tensors[old]
            renamed.add(old)

    for node in graph.nodes:
        inputs = list(node.input)
        if node.op_type in ("Conv", "ConvTranspose") and len(inputs) == 3:
            layer = inputs[2].removesuffix(".bias")
            rename(inputs[1], f"{layer}.weight")
            geometry[layer] = attributes(node).get("dilations" if node.op_type == "Conv" else "strides", [1])[0]
        elif node.op_type == "Gather" and inputs[1:] in (["input"], ["sid"]):
            rename(inputs[0], "enc_p.emb.weight" if inputs[1] == "input" else "emb_g.weight")
        elif node.op_type == "Exp" and inputs:
            rename(inputs[0], "dp.flows.0.log_scale")
        elif node.op_type == "Sub" and inputs[1:] == ["dp.flows.0.m"]:
            for product in graph.readers(node.output[0], "Mul"):
                rename(product.input[-1], "dp.flows.0.scale")
    kept = {name: tensor for name, tensor in graph.tensors.items() if name not in renamed}
    return Checkpoint(str(path), kept | named), geometry


def _durations(parts: VitsParts, width: int, speaker_width: int) -> None:
    # Durations are rounded up to frames, so small errors here move everything after them.
    source, out = parts.source, parts.out
    copier = TensorCopier(source, out, Tier.WIDE)

    def separable_stack(old: str, new: str) -> None:
        for i in parts.layers(f"{old}.convs_sep"):
            copy_odd_conv(copier, f"{old}.convs_sep.{i}", f"{new}.{i}.depthwise", 1, width)
            copier.layer_norm(f"{old}.norms_1.{i}", f"{new}.{i}.depthwise_norm", width)
            copier.pointwise_conv(f"{old}.convs_1x1.{i}", f"{new}.{i}.pointwise", width, width)
            copier.layer_norm(f"{old}.norms_2.{i}", f"{new}.{i}.pointwise_norm", width)

    copier.pointwise_conv("dp.pre", "durations.pre", width, width)
    if speaker_width:
        copier.pointwise_conv("dp.cond", "durations.speaker", speaker_width, width)
    separable_stack("dp.convs", "durations.stack")
    copier.pointwise_conv("dp.proj", "durations.post", width, width)
    # Inference runs the splines backwards and skips the first; the even places are flips.
    for ours, i in enumerate(range(parts.layers("dp.flows")[-1], 1, -2)):
        copier.pointwise_conv(f"dp.flows.{i}.pre", f"durations.splines.{ours}.pre", 1, width)
        separable_stack(f"dp.flows.{i}.convs", f"durations.splines.{ours}.stack")
        if copier.pointwise_conv(f"dp.flows.{i}.proj", f"durations.splines.{ours}.post", width, None) % 3 != 2:
            raise source.error(f"dp.flows.{i}.proj does not describe a spline")
    out.add("durations.shift", source.take("dp.flows.0.m", 2, 1)[0])
    if "dp.flows.0.scale" in source:
        scale = source.take("dp.flows.0.scale", 2, 1)
    elif "dp.flows.0.logs" in source:
        scale = np.exp(-source.take("dp.flows.0.logs", 2, 1))
    else:
        scale = np.exp(source.take("dp.flows.0.log_scale", 2, 1))
    out.add("durations.scale", scale[0])


def _speaker_names(voice: Mapping[str, Any], speakers: int) -> tuple[str, ...]:
    if voice["num_speakers"] != speakers:
        raise ValueError(f"it names {voice['num_speakers']} speakers and the model has {speakers}")
    names = {row: str(name) for name, row in voice.get("speaker_id_map", {}).items()}
    if not names.keys() <= set(range(speakers)):
        raise ValueError("a speaker's id is outside the model's table")
    if speakers == 1:
        return (names.get(0) or str(voice.get("dataset") or "default"),)
    return tuple(names.get(row, f"speaker-{row}") for row in range(speakers))


def _tokenizer(voice: Mapping[str, Any], symbols: int) -> dict[str, Any]:
    ids = {symbol: [int(token) for token in tokens] for symbol, tokens in voice["phoneme_id_map"].items()}
    if not all(0 <= token < symbols for tokens in ids.values() for token in tokens):
        raise ValueError("a phoneme's id is outside the model's table")
    if not {"_", "^", "$"} <= ids.keys():
        raise ValueError("the phoneme table lacks _, ^ or $")
    return {
        # Some releases wrote the enum's repr, "PhonemeType.ESPEAK".
        "phoneme_type": voice.get("phoneme_type", "espeak").rpartition(".")[2].lower(),
        "espeak_voice": str(voice["espeak"]["voice"]),
        "vowel_clusters": [list(map(str, cluster)) for cluster in voice.get("vowel_clusters") or ()],
        "phoneme_id_map": ids,
    }


def _defaults(voice: Mapping[str, Any]) -> dict[str, float]:
    upstream = {"noise_scale": 0.667, "length_scale": 1.0, "noise_w": 0.8}
    defaults = {name: float(voice.get("inference", {}).get(name, value)) for name, value in upstream.items()}
    if not all(0 <= value < 100 for value in defaults.values()) or defaults["length_scale"] == 0:
        raise ValueError(f"its inference settings are out of range: {defaults}")
    return defaults


RECIPE = Recipe(locate, convert)
