"""Chatterbox's releases. They ship no config: sizes follow from the tensors, the rest from chatterbox-tts."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from mlx_engines.bundles.catalog.chatterbox import FAMILIES, FILES, LANGUAGES, WATERMARK
from mlx_engines.bundles.manifest import CONFIG_NAME
from mlx_engines.converters.conversion import Conversion, Description, Recipe, Tier
from mlx_engines.converters.copier import TensorCopier
from mlx_engines.converters.formats.safetensors_file import read_safetensors
from mlx_engines.converters.formats.torch_file import read_torch, state_dict
from mlx_engines.converters.networks.campplus import convert_campplus
from mlx_engines.converters.networks.decoder import convert_gpt2, convert_llama
from mlx_engines.converters.networks.s3_tokenizer import convert_s3_tokenizer
from mlx_engines.converters.networks.s3gen import BANDS, TOKENS, S3Parts
from mlx_engines.converters.tensors import Checkpoint
from mlx_engines.errors import CheckpointError
from mlx_engines.g2p.models.chatterbox import describe as describe_tokenizer

_RATE = 24_000
_MAX_SPEECH_TOKENS = 1000
_ROPE = {
    "rope_type": "llama3",
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 8192,
}
_SHARED = {"temperature": 0.8, "repetition_penalty": 1.2}
_GUIDED = {**_SHARED, "top_k": 0, "top_p": 1.0, "min_p": 0.05, "cfg_weight": 0.5, "exaggeration": 0.5, "steps": 10}
_TURBO = {**_SHARED, "top_k": 1000, "top_p": 0.95, "min_p": 0.0, "steps": 2}


@dataclass(frozen=True)
class _Settings:
    defaults: Mapping[str, float]
    prompt_seconds: int = 6  # of a clip, for T3
    lufs: float | None = None  # that a clip is brought to


_SETTINGS = {
    "english": _Settings(_GUIDED),
    "multilingual": _Settings(_GUIDED),
    "turbo": _Settings(_TURBO, prompt_seconds=15, lufs=-27),
}


def _locate(source: Path) -> dict[str, Path]:
    """A folder with several releases means the first of them; its T3 file names another."""
    folder = source if source.is_dir() else source.parent
    for names in FILES.values():
        if (folder / names["t3"]).is_file() and (source.is_dir() or source.name == names["t3"]):
            if missing := [name for name in names.values() if not (folder / name).is_file()]:
                raise CheckpointError(f"{folder} lacks {', '.join(missing)}; download them beside {names['t3']}")
            files = {role: folder / name for role, name in names.items()}
            watermark = folder / Path(WATERMARK.member).name
            return files | ({"watermark": watermark} if watermark.is_file() else {})
    known = ", ".join(names["t3"] for names in FILES.values())
    raise CheckpointError(f"{source} is no release of Chatterbox that is ported; give one of {known}, or its folder")


def _convert(files: Mapping[str, Path], out: Conversion) -> Description:
    variant = next(variant for variant, names in FILES.items() if names["t3"] == files["t3"].name)
    family = FAMILIES[variant]
    sources = [_open(files[role]) for role in ("t3", "s3gen", "voice_encoder", "voice", "watermark")]
    t3, s3gen, voice_encoder, voice, watermark = sources
    texts = {role: _read_text(path) for role, path in files.items() if role.startswith("text_")}
    tokenizer = describe_tokenizer(family, texts)
    out.writer.add_file("tokenizer.json", json.dumps(tokenizer, ensure_ascii=False, separators=(",", ":")).encode())

    speaker_width = _voice_encoder(voice_encoder, out)
    flow_speaker_width = convert_campplus(s3gen, out, "speaker_encoder", "speaker_encoder")
    _voice(voice, out, speaker_width, flow_speaker_width)
    _watermark(watermark, out)
    convert_s3_tokenizer(s3gen, out, "tokenizer", "speech_tokenizer")
    parts = S3Parts(s3gen, out)
    parts.flow("flow", "flow", flow_speaker_width, mean_flow=family == "turbo")
    vocoder = parts.vocoder("mel2wav", "vocoder", _RATE, (8, 5, 3))
    s3gen.discard(r"tokenizer\.(_mel_filters|window)")
    backbone, max_text_tokens = _t3(t3, out, family, speaker_width)
    for source in sources:
        source.check_all_used()
    config = {"variant": family, "t3": backbone, "vocoder": vocoder, "max_text_tokens": max_text_tokens}
    out.writer.add_json(CONFIG_NAME, config | vars(_SETTINGS[family]))
    discarded = tuple(name for source in sources for name in source.discarded)
    return Description(f"chatterbox-{variant}", _RATE, ("default",), "default", LANGUAGES[family], discarded)


def _open(path: Path) -> Checkpoint:
    return Checkpoint(
        str(path), read_safetensors(path) if path.suffix == ".safetensors" else state_dict(read_torch(path))
    )


def _read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8")
    except (OSError, ValueError) as error:
        raise CheckpointError(f"cannot read {path} as text; download it again") from error


def _t3(source: Checkpoint, out: Conversion, family: str, speaker_width: int) -> tuple[dict[str, Any], int]:
    """Returns the backbone's config, and how many text tokens its positions have room for."""
    copier = TensorCopier(source, out, Tier.SENSITIVE)
    rows, width = source.shape("speech_emb.weight", None, None)
    if rows < TOKENS + 2:
        raise source.error(f"it has {rows} speech tokens, too few for S3's and a start and a stop")
    for name in ("text", "speech"):
        copier.embedding(f"{name}_emb", f"t3.{name}.tokens", None, width)
    copier.linear("speech_head", "t3.head", width, rows, bias=family == "turbo")
    copier.at(Tier.WIDE).linear("cond_enc.spkr_enc", "t3.speaker", speaker_width, width)
    source.discard(r"text_head\.weight|tfmr\.(embed_tokens|wte)\.weight")
    if family == "turbo":
        positions = source.shape("tfmr.wpe.weight", 8196, width)[0]
        return convert_gpt2(
            source, out, "tfmr", "t3.backbone", head_width=64, eps=1e-5
        ), positions - 2 * _MAX_SPEECH_TOKENS
    for name, count in (("text", 2050), ("speech", 4100)):
        copier.embedding(f"{name}_pos_emb.emb", f"t3.{name}.positions", count, width)
    out.add("t3.emotion", source.take("cond_enc.emotion_adv_fc.weight", width, 1)[:, 0])
    copier.at(Tier.WIDE).tensor("cond_enc.perceiver.pre_attention_query", "t3.perceiver.queries", 1, None, width)
    copier.layer_norm("cond_enc.perceiver.attn.norm", "t3.perceiver.norm", width)
    for theirs, ours in (("to_q", "query"), ("to_k", "key"), ("to_v", "value"), ("proj_out", "out")):
        copier.linear(f"cond_enc.perceiver.attn.{theirs}", f"t3.perceiver.{ours}", width, width)
    geometry: dict[str, Any] = {"head_width": 64, "eps": 1e-5, "rope_theta": 500_000.0, "rope_scaling": _ROPE}
    return convert_llama(source, out, "tfmr.layers", "tfmr.norm", "t3.backbone", **geometry), 2050


def _voice_encoder(source: Checkpoint, out: Conversion) -> int:
    copier = TensorCopier(source, out, Tier.WIDE)
    inputs, width = 40, source.shape("lstm.weight_hh_l0", None, None)[1]
    for i in range(3):
        layer = f"voice_encoder.layers.{i}"
        copier.tensor(f"lstm.weight_ih_l{i}", f"{layer}.input.weight", 4 * width, inputs)
        copier.tensor(f"lstm.weight_hh_l{i}", f"{layer}.hidden.weight", 4 * width, width)
        out.add(f"{layer}.input.bias", np.add(*(source.take(f"lstm.bias_{n}_l{i}", 4 * width) for n in ("ih", "hh"))))
        inputs = width
    source.discard("similarity_(weight|bias)")
    return copier.linear("proj", "voice_encoder.out", width, None)


def _voice(source: Checkpoint, out: Conversion, speaker_width: int, flow_speaker_width: int) -> None:
    """The built-in voice, as vectors, which no precision narrows."""
    out.add("voice.speaker", source.take("t3.speaker_emb", 1, speaker_width)[0])
    out.add("voice.flow_speaker", source.take("gen.embedding", 1, flow_speaker_width)[0])
    for theirs, ours in (("t3.cond_prompt_speech_tokens", "prompt"), ("gen.prompt_token", "flow_prompt")):
        tokens = source.take(theirs, 1, None)[0]
        if tokens.min() < 0 or tokens.max() >= TOKENS or len(tokens) > _MAX_SPEECH_TOKENS - 2:
            raise source.error(f"{theirs} is not a prompt of S3 tokens")
        out.add(f"voice.{ours}", tokens)
    mel = source.take("gen.prompt_feat", 1, None, BANDS)
    if mel.shape[1] // 2 != len(tokens):
        raise source.error(f"its prompt has {mel.shape[1]} mel frames for {len(tokens)} tokens, instead of two each")
    out.add("voice.flow_mel", mel.reshape(-1))
    source.discard(r"t3\.(emotion_adv|cond_prompt_speech_emb)|gen\.prompt_(token|feat)_len")


def _watermark(source: Checkpoint, out: Conversion) -> None:
    copier = TensorCopier(source, out, Tier.WIDE)
    width = bins = 128
    for i in range(7):
        outputs, kernel_size = bins if i == 6 else None, 1 if i in (0, 6) else 7
        width = copier.conv(f"model.encoder.layers.{i}.conv", f"watermark.{i}", width, outputs, kernel_size)
    source.discard(r"model\.(decoder|ap)\..*")


RECIPE = Recipe(_locate, _convert, companions=("watermark",))
