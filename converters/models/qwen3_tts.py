"""Qwen3-TTS as released: the model's folder, with the codec in `speech_tokenizer/`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from mlx_engines.bundles.catalog.qwen3_tts import FILES, LANGUAGES
from mlx_engines.bundles.manifest import CONFIG_NAME
from mlx_engines.converters.conversion import Conversion, Description, Recipe, Tier
from mlx_engines.converters.copier import TensorCopier
from mlx_engines.converters.formats.json_file import read_json
from mlx_engines.converters.formats.safetensors_file import read_safetensors, read_shards, shards_of
from mlx_engines.converters.models import qwen3_tts_codec
from mlx_engines.converters.networks.decoder import convert_llama
from mlx_engines.converters.networks.ecapa import convert_ecapa
from mlx_engines.converters.tensors import Checkpoint
from mlx_engines.errors import CheckpointError
from mlx_engines.g2p.models.qwen3_tts import describe

_RATE = 24_000
_CONTROL_CODES = 1024  # the end of the talker's vocabulary
_KINDS = {"custom_voice": "customvoice", "voice_design": "voicedesign", "base": "base"}
_DEFAULT_PRESET = "ryan"  # an English speaker
_NEWLINE = "Ċ"  # as byte-level vocabularies spell it
# What upstream uses where generation_config.json is silent.
_SAMPLING = {"temperature": 0.9, "top_k": 50, "top_p": 1.0}
_REPETITION_PENALTY = 1.05
_SPEAKER_DILATIONS = (1, 2, 3, 4, 1)


def _locate(source: Path) -> dict[str, Path]:
    folder = source if source.is_dir() else source.parent
    files = {role: folder / name for role, name in FILES.items()}
    index = folder / "model.safetensors.index.json"
    if index.is_file() and not files["weights"].is_file():
        files |= {f"weights{number or ''}": shard for number, shard in enumerate(shards_of(index))}
    if missing := [str(path.relative_to(folder)) for path in files.values() if not path.is_file()]:
        raise CheckpointError(f"{folder} lacks {', '.join(missing)}; download the whole model")
    return files


def _convert(files: Mapping[str, Path], out: Conversion) -> Description:
    shards = [path for role, path in files.items() if role.startswith("weights")]
    model = Checkpoint(str(files["weights"]), read_shards(shards))
    codec = Checkpoint(str(files["codec"]), read_safetensors(files["codec"]))
    upstream, generation, vocabulary, codec_config = (
        read_json(files[role]) for role in ("config", "generation", "vocabulary", "codec_config")
    )
    tokenizer, text_size = describe(vocabulary, files["merges"].read_bytes().decode(errors="replace").replace("\r", ""))
    try:
        config: dict[str, Any] = _describe_prompt(upstream, vocabulary) | {"defaults": _defaults(generation)}
        size = str(upstream["tts_model_size"]).replace("b", ".").rstrip(".")
        variant = f"qwen3-tts-{size}b-{_KINDS[upstream['tts_model_type']]}"
        if {codec_config["input_sample_rate"], codec_config["output_sample_rate"]} != {_RATE}:
            raise codec.error(f"only the codec at {_RATE} Hz is supported")
        _check_ids(model, config, text_size)
        config |= _talker(model, out, upstream["talker_config"])
        books = (len(config["book_starts"]), config["codebook_size"])
        config["codec"] = qwen3_tts_codec.decoder(codec, out, codec_config["decoder_config"], *books)
        if config["clones"]:
            config["encoder"] = qwen3_tts_codec.encoder(codec, out, codec_config["encoder_config"], *books)
            dilations = (upstream.get("speaker_encoder_config") or {}).get("enc_dilations", _SPEAKER_DILATIONS)
            wide, width = TensorCopier(model, out, Tier.WIDE), config["talker"]["width"]
            convert_ecapa(wide, "speaker_encoder", "speaker", bands=128, blocks=len(dilations) - 2, outputs=width)
            config["speaker"] = {"dilations": dilations}
        else:
            codec.discard(r"encoder\..*")
            model.discard(r"speaker_encoder\..*")
    except (LookupError, TypeError, ValueError, AttributeError, ZeroDivisionError) as error:
        raise model.error(f"its configs are not those of Qwen3-TTS with the 12 Hz codec ({error!r:.80})") from error
    model.check_all_used()
    codec.check_all_used()
    out.writer.add_json(CONFIG_NAME, config)
    out.writer.add_json("tokenizer.json", tokenizer)
    voices = tuple(preset["name"] for preset in config["presets"]) or ("cloned" if config["clones"] else "designed",)
    default = _DEFAULT_PRESET if _DEFAULT_PRESET in voices else voices[0]
    return Description(
        variant, _RATE, voices, default, tuple(config["languages"]), (*model.discarded, *codec.discarded)
    )


def _describe_prompt(upstream: Mapping[str, Any], vocabulary: Mapping[str, int]) -> dict[str, Any]:
    talker, kind = upstream["talker_config"], upstream["tts_model_type"]
    named = talker["codec_language_id"]
    presets = []
    for name, tag in talker["spk_id"].items() if kind == "custom_voice" else ():
        dialect = talker["spk_is_dialect"].get(name)
        presets.append({"name": name, "tag": tag} | ({"dialect": named[dialect]} if dialect else {}))
    return {
        "clones": kind == "base",
        "instructs": kind == "voice_design" or (kind == "custom_voice" and upstream["tts_model_size"] != "0b6"),
        "presets": presets,
        "languages": {tag: named[name] for tag, name in LANGUAGES.items() if name in named},
        "tags": {
            name: talker[f"codec_{name}_id"] for name in ("pad", "bos", "think", "nothink", "think_bos", "think_eos")
        },
        "text_ids": {
            **{name: upstream[f"tts_{name}_token_id"] for name in ("pad", "bos", "eos")},
            **{name: upstream[f"{name}_token_id"] for name in ("im_start", "im_end")},
            "assistant": vocabulary["assistant"],
            "newline": vocabulary[_NEWLINE],
        },
    }


def _defaults(generation: Mapping[str, Any]) -> dict[str, Any]:
    defaults = {"repetition_penalty": float(generation.get("repetition_penalty", _REPETITION_PENALTY))}
    for prefix, switch in (("", "do_sample"), ("subtalker_", "subtalker_dosample")):
        for name, value in _SAMPLING.items():
            defaults[prefix + name] = type(value)(generation.get(prefix + name, value))
        if not generation.get(switch, True):
            defaults[f"{prefix}temperature"] = 0
    return defaults


def _check_ids(model: Checkpoint, config: Mapping[str, Any], text_size: int) -> None:
    """MLX does not check indices."""
    tags = [*config["tags"].values(), *config["languages"].values()]
    tags += [preset[key] for preset in config["presets"] for key in preset.keys() - {"name"}]
    for table, ids in (("codec", tags), ("text", [*config["text_ids"].values(), text_size - 1])):
        rows = model.shape(f"talker.model.{table}_embedding.weight", None, None)[0]
        if not all(isinstance(number, int) and 0 <= number < rows for number in ids):
            raise model.error(f"its config or vocabulary has ids beyond its {table} embedding")
    if not config["languages"]:
        raise model.error("its config names no language")


def _talker(model: Checkpoint, out: Conversion, upstream: Mapping[str, Any]) -> dict[str, Any]:
    def stack(old: str, new: str, own: Mapping[str, Any], tier: Tier) -> dict[str, Any]:
        # The talker's three RoPE axes always hold the same position, which makes it plain RoPE.
        sizes = {"head_width": own["head_dim"], "eps": own["rms_norm_eps"], "rope_theta": own["rope_theta"]}
        return convert_llama(model, out, f"{old}.model.layers", f"{old}.model.norm", new, tier=tier, **sizes)

    predictor, sensitive = "talker.code_predictor", TensorCopier(model, out, Tier.SENSITIVE)
    large = stack("talker", "talker", upstream, Tier.BULK)
    small = stack(predictor, "predictor", upstream["code_predictor_config"], Tier.SENSITIVE)
    width = large["width"]
    if small["width"] != width:
        sensitive.linear(f"{predictor}.small_to_mtp_projection", "predictor.input", width, small["width"])

    text_width = sensitive.embedding("talker.model.text_embedding", "text.embedding", None, None)
    hidden = sensitive.linear("talker.text_projection.linear_fc1", "text.up", text_width, None)
    sensitive.linear("talker.text_projection.linear_fc2", "text.down", hidden, width)

    tables = [model.take("talker.model.codec_embedding.weight", None, width)]
    size = len(tables[0]) - _CONTROL_CODES
    head = model.take("talker.codec_head.weight", *tables[0].shape)
    out.add("codes.heads.0.weight", head[[*range(size), upstream["codec_eos_token_id"]]], Tier.SENSITIVE)
    for index in range(upstream["num_code_groups"] - 1):
        tables.append(model.take(f"{predictor}.model.codec_embedding.{index}.weight", size, width))
        sensitive.linear(f"{predictor}.lm_head.{index}", f"codes.heads.{index + 1}", small["width"], size, bias=False)
    out.add("codes.embedding.weight", np.concatenate(tables), Tier.SENSITIVE)
    starts = [sum(map(len, tables[:book])) for book in range(len(tables))]
    return {"talker": large, "predictor": small, "book_starts": starts, "codebook_size": size}


RECIPE = Recipe(_locate, _convert)
