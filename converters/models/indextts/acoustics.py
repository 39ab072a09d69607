"""All of IndexTTS's networks but the GPT: the clip's encoders, the semantic codec, the flow and the vocoder."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from mlx_engines.converters.conversion import Conversion, Tier
from mlx_engines.converters.copier import TensorCopier
from mlx_engines.converters.formats.json_file import read_json
from mlx_engines.converters.formats.safetensors_file import read_safetensors
from mlx_engines.converters.formats.torch_file import read_torch, state_dict
from mlx_engines.converters.models.indextts.acoustic_settings import LatentVocoder, S2Mel, section
from mlx_engines.converters.models.indextts.s2mel import convert_dit, convert_regulator
from mlx_engines.converters.networks.bigvgan import convert_bigvgan
from mlx_engines.converters.networks.campplus import convert_campplus
from mlx_engines.converters.networks.ecapa import convert_ecapa
from mlx_engines.converters.networks.vocos import convert_vocos_backbone
from mlx_engines.converters.networks.w2v_bert import convert_w2v_bert
from mlx_engines.converters.tensors import Checkpoint
from mlx_engines.errors import CheckpointError

W2V_BERT_LAYERS = 17
_LATENT_MEL = {"sample_rate": 24_000, "n_fft": 1024, "hop_size": 256, "num_mels": 100}  # fixed in upstream's code
_QUANTIZER = "quantizer.quantizers.0"
# Where each role may lie in a checkpoint's folder. Upstream downloads other publishers' models into `hf_cache`.
_FLOW_PLACES = {
    "s2mel": ["s2mel.pth"],
    "stats": ["wav2vec2bert_stats.pt"],
    "w2v_bert": ["hf_cache/w2v-bert-2.0/model.safetensors"],
    "w2v_bert_config": ["hf_cache/w2v-bert-2.0/config.json"],
    "campplus": ["hf_cache/campplus_cn_common.bin"],
    "vocoder": ["hf_cache/bigvgan/bigvgan_generator.pt"],
    "vocoder_config": ["hf_cache/bigvgan/config.json"],
}
_MASKGCT_PLACES = ["hf_cache/semantic_codec_model.safetensors", "hf_cache/semantic_codec/model.safetensors"]
_PLACES = {
    "1.5": {"vocoder": ["bigvgan_generator.pth"]},
    "2": _FLOW_PLACES | {"codec": _MASKGCT_PLACES},
    "2.5": _FLOW_PLACES | {"codec": ["codec.pth"]},
}


@dataclass(frozen=True, kw_only=True)
class ConvertedAcoustics:
    config: dict[str, Any]
    sample_rate: int
    feature_width: int  # of what the GPT listens to: w2v-BERT's features, or in version 1.5 the mel
    style_width: int | None = None
    latent_width: int | None = None  # of the GPT's latents, where they are used
    codebook_size: int | None = None
    discarded: tuple[str, ...]


def locate_acoustics(folder: Path, version: str) -> dict[str, Path]:
    """The files that the folder has, by role."""
    places = _PLACES[version].items()
    return {role: folder / name for role, names in places for name in reversed(names) if (folder / name).is_file()}


def convert_acoustics(
    files: Mapping[str, Path], out: Conversion, version: str, config: Mapping[str, Any]
) -> ConvertedAcoustics:
    """`config` is upstream's `config.yaml`."""
    if missing := [names[0] for role, names in _PLACES[version].items() if role not in files]:
        raise CheckpointError(f"cannot convert IndexTTS {version}: its folder lacks {', '.join(missing)}")
    return _without_flow(files, out, config) if version == "1.5" else _with_flow(files, out, version, config)


def _without_flow(files: Mapping[str, Path], out: Conversion, config: Mapping[str, Any]) -> ConvertedAcoustics:
    settings, source = section(config, "bigvgan", LatentVocoder), _read(files["vocoder"], "generator")
    name, copier = "speaker_encoder", TensorCopier(source, out, Tier.WIDE)
    speaker_width = convert_ecapa(copier, name, name, bands=settings.num_mels, blocks=3, outputs=None)
    vocoder = convert_bigvgan(source, out, config["bigvgan"], "vocoder", settings.gpt_dim, speaker_width)
    source.discard("logit_scale")  # of a contrastive loss
    return ConvertedAcoustics(
        config={"mel": _LATENT_MEL, "vocoder": vocoder},
        sample_rate=_LATENT_MEL["sample_rate"],
        feature_width=settings.num_mels,
        latent_width=settings.gpt_dim,
        discarded=_finished(source),
    )


def _with_flow(
    files: Mapping[str, Path], out: Conversion, version: str, config: Mapping[str, Any]
) -> ConvertedAcoustics:
    settings = section(config, "s2mel", S2Mel)
    mel = _mel(settings)
    bands = mel["num_mels"]
    s2mel, stats = _read(files["s2mel"], "net"), _read(files["stats"])
    w2v_bert, codec = _read(files["w2v_bert"]), _read(files["codec"], "model")
    campplus, bigvgan = _read(files["campplus"], prefix="campplus."), _read(files["vocoder"], "generator")

    vocoder = convert_bigvgan(bigvgan, out, read_json(files["vocoder_config"]), "vocoder", bands)
    if math.prod(stage["stride"] for stage in vocoder["stages"]) != mel["hop_size"]:
        raise bigvgan.error(f"it does not make {mel['hop_size']} samples of a frame; use the model that upstream names")
    style_width = convert_campplus(campplus, out, "campplus", "speaker_encoder")
    encoder, width = convert_w2v_bert(w2v_bert, out, read_json(files["w2v_bert_config"]), "w2v_bert", W2V_BERT_LAYERS)
    _statistics(stats, out, width)
    codebook_size = _codec(TensorCopier(codec, out, Tier.WIDE), width, encodes=version == "2")
    copier = TensorCopier(s2mel, out, Tier.SENSITIVE)
    latent_width = _latent_projections(copier.at(Tier.WIDE), width) if version == "2" else None
    s2mel.discard(r"gpt_layer\..*")  # version 2.5 has one too, and does not use it
    content = convert_regulator(copier.at(Tier.WIDE), "flow.regulator", width)
    flow = convert_dit(copier, "flow", heads=settings.DiT.num_heads, bands=bands, content=content, style=style_width)
    return ConvertedAcoustics(
        config={"mel": mel, "vocoder": vocoder, "w2v_bert": encoder, "flow": flow},
        sample_rate=mel["sample_rate"],
        feature_width=width,
        style_width=style_width,
        latent_width=latent_width,
        codebook_size=codebook_size,
        discarded=_finished(s2mel, stats, w2v_bert, codec, campplus, bigvgan),
    )


def _mel(settings: S2Mel) -> dict[str, Any]:
    spectrum = settings.preprocess_params.spect_params
    if spectrum.win_length != spectrum.n_fft:
        raise CheckpointError("cannot convert IndexTTS: in its config.yaml, win_length must equal n_fft")
    return {
        "sample_rate": settings.preprocess_params.sr,
        "n_fft": spectrum.n_fft,
        "hop_size": spectrum.hop_length,
        "num_mels": spectrum.n_mels,
        "fmin": spectrum.fmin,
        "fmax": None if spectrum.fmax == "None" else 8000,  # upstream takes any other value for this one
    }


def _statistics(source: Checkpoint, out: Conversion, width: int) -> None:
    variance = source.take("var", width)
    if variance.min() <= 0:
        raise source.error("it has a variance that is not positive")
    out.add("w2v_bert.mean", source.take("mean", width))
    out.add("w2v_bert.deviation", np.sqrt(variance))


def _codec(copier: TensorCopier, width: int, *, encodes: bool) -> int:
    """Version 2 uses only its codec's encoder, and 2.5 only the decoder. Returns the number of codes."""
    size, narrow = copier.tensor(f"{_QUANTIZER}.codebook.weight", "codec.codebook.vectors", None, None)
    copier.pointwise_conv(f"{_QUANTIZER}.out_project", "codec.codebook.output", narrow, width)
    half = "encoder" if encodes else "decoder"
    convert_vocos_backbone(copier, f"{half}.0", f"{half}.1", f"codec.{half}", width, width)
    if encodes:
        copier.pointwise_conv(f"{_QUANTIZER}.in_project", "codec.codebook.input", width, narrow)
    else:
        copier.conv("up", "codec.up", width, width, 3)
    copier.source.discard(r"decoder\..*" if encodes else rf"(encoder|down|{_QUANTIZER}\.in_project)\..*")
    return size


def _latent_projections(copier: TensorCopier, outputs: int) -> int:
    """Returns the GPT's width."""
    width = inputs = copier.source.shape("gpt_layer.0.weight", None, None)[1]
    for index, size in enumerate((None, None, outputs)):
        width = copier.linear(f"gpt_layer.{index}", f"codec.latents.{index}", width, size)
    return inputs


def _read(path: Path, key: str | None = None, prefix: str = "") -> Checkpoint:
    """A trainer's file has the weights under `key`, beside its optimiser, and may call each network `module`."""
    if path.suffix == ".safetensors":
        return Checkpoint(str(path), read_safetensors(path))
    tree = read_torch(path)
    tensors = state_dict(tree.get(key, tree) if isinstance(tree, dict) else tree)
    plain = {".".join(part for part in name.split(".") if part != "module"): own for name, own in tensors.items()}
    return Checkpoint(str(path), {prefix + name: tensor for name, tensor in plain.items()})


def _finished(*sources: Checkpoint) -> tuple[str, ...]:
    """The names that were discarded."""
    for source in sources:
        source.check_all_used()
    return tuple(name for source in sources for name in source.discarded)
