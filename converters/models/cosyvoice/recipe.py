"""CosyVoice as released: three state dicts, two ONNX encoders and a YAML file in one folder."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from mlx_engines.bundles.bundle import describe_file
from mlx_engines.bundles.catalog.cosyvoice import LANGUAGES, PRESETS, SETTINGS, WHISPER_TOKENIZER, files_of
from mlx_engines.bundles.manifest import CONFIG_NAME
from mlx_engines.converters.conversion import Conversion, Description, Recipe
from mlx_engines.converters.formats.hyper_yaml import HyperYaml
from mlx_engines.converters.formats.json_file import read_json
from mlx_engines.converters.formats.torch_file import read_torch, state_dict
from mlx_engines.converters.models.cosyvoice import first_version
from mlx_engines.converters.models.cosyvoice.qwen_lm import convert_qwen_lm
from mlx_engines.converters.models.cosyvoice.settings import check_built_in, describe
from mlx_engines.converters.networks.campplus import convert_onnx_campplus
from mlx_engines.converters.networks.s3_tokenizer import convert_onnx_s3_tokenizer
from mlx_engines.converters.networks.s3gen import S3Parts
from mlx_engines.converters.tensors import Checkpoint
from mlx_engines.errors import CheckpointError
from mlx_engines.g2p.models import cosyvoice_whisper
from mlx_engines.g2p.models.cosyvoice import describe_qwen

_SINES = {1: "running", 2: "interpolated", 3: "held"}
_DEFAULT_PRESET = "英文女"  # the English woman
# Nothing else in its files tells the released Instruct model from SFT.
_INSTRUCT_SHA256 = "ef23893d68b93406eae04719a3b800488921e08b394624e9a5ba69bea3a59a13"


def _locate(source: Path) -> dict[str, Path]:
    folder = source if source.is_dir() else source.parent
    found = [version for version, name in SETTINGS.items() if (folder / name).is_file()]
    if not found:
        raise CheckpointError(f"{folder} has none of {', '.join(SETTINGS.values())}; download the whole model")
    files = {role: folder / name for role, name in files_of(found[0]).items()}
    if missing := [str(path.relative_to(folder)) for path in files.values() if not path.is_file()]:
        raise CheckpointError(f"{folder} lacks {', '.join(missing)}; download the whole model")
    if found[0] == 1:  # upstream takes it from the package openai-whisper
        own = folder / WHISPER_TOKENIZER.path
        files["tokenizer"] = own if own.is_file() else WHISPER_TOKENIZER.fetch()
    return files | ({"presets": folder / PRESETS} if (folder / PRESETS).is_file() else {})


def _convert(files: Mapping[str, Path], out: Conversion) -> Description:
    version = next(version for version, name in SETTINGS.items() if name == files["settings"].name)
    settings = HyperYaml(files["settings"])
    lm, flow, hift = parts = [_checkpoint(files[role]) for role in ("language_model", "flow", "vocoder")]
    try:
        check_built_in(settings)
        config = describe(settings, version)
        config |= _networks(files, lm, flow, hift, out, config, settings.get("hift.upsample_rates"))
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise settings.error(f"its configs are not those of CosyVoice {version} ({error!r:.80})") from error
    for part in parts:
        part.check_all_used()
    presets, unused = _presets(files["presets"], out, config.pop("speaker_width")) if "presets" in files else ([], [])
    out.writer.add_json(CONFIG_NAME, config)
    voices = tuple(presets) or ("cloned",)
    return Description(
        f"cosyvoice{version}" if version > 1 else _first_variant(files["language_model"], bool(presets)),
        config["sample_rate"],
        voices,
        _DEFAULT_PRESET if _DEFAULT_PRESET in voices else voices[0],
        LANGUAGES[version],
        (*(name for part in parts for name in part.discarded), *unused),
    )


def _checkpoint(path: Path) -> Checkpoint:
    return Checkpoint(str(path), state_dict(read_torch(path)))


def _networks(
    files: Mapping[str, Path],
    lm: Checkpoint,
    flow: Checkpoint,
    hift: Checkpoint,
    out: Conversion,
    config: Mapping[str, Any],
    upsample_rates: list[int],
) -> dict[str, Any]:
    version, speech_tokens = config["version"], config["speech_tokens"]
    encoder, tokenizer = files["speaker_encoder"], files["speech_tokenizer"]
    width = out.shared("speaker_encoder", [encoder], lambda: convert_onnx_campplus(encoder, out, "speaker_encoder"))
    size = out.shared(
        "speech_tokenizer", [tokenizer], lambda: convert_onnx_s3_tokenizer(tokenizer, out, "speech_tokenizer")
    )
    if size != speech_tokens:
        raise lm.error(f"it has {speech_tokens:,} speech tokens, and {tokenizer.name} gives {size:,}")
    flow.shape("input_embedding.weight", speech_tokens, None)
    qwen = None
    if version == 1:
        description = cosyvoice_whisper.describe(files["tokenizer"].read_bytes().decode(errors="replace"))
        sizes = first_version.convert_language_model(lm, out, "lm")
        if cosyvoice_whisper.WhisperSubwords(description).size > sizes.text_tokens:
            raise lm.error(f"{files['tokenizer'].name} has more ids than its text embedding")
        first_version.convert_flow(flow, out, "flow", sizes)
    else:
        added = read_json(files["tokenizer_config"])["added_tokens_decoder"]
        description, text_ids = describe_qwen(
            version,
            read_json(files["vocabulary"]),
            files["merges"].read_bytes().decode(errors="replace").replace("\r", ""),
            {token["content"]: int(number) for number, token in added.items()},
        )
        qwen = convert_qwen_lm(lm, out, read_json(files["qwen_config"]), version, speech_tokens, text_ids)
        if version == 2:
            S3Parts(flow, out).flow("", "flow", width, mean_flow=False)
        else:
            S3Parts(flow, out).dit_flow("", "flow", width)
    out.writer.add_json("tokenizer.json", description)
    # Training saves the vocoder beside its discriminators.
    hift.discard(r"discriminator\..*")
    old = "generator" if "generator.conv_post.bias" in hift else ""
    vocoder = S3Parts(hift, out).vocoder(
        old, "vocoder", config["sample_rate"], upsample_rates, sines=_SINES[version], flow=flow
    )
    return {"qwen": qwen, "vocoder": vocoder, "speaker_width": width}


def _presets(path: Path, out: Conversion, width: int) -> tuple[list[str], list[str]]:
    """The speakers that have an embedding, and the tensors that are left out: those of users' saved clips."""
    speakers = read_torch(path)
    if not isinstance(speakers, dict):
        raise CheckpointError(f"{path} is not a table of speakers; download it again, or move it away")
    source = Checkpoint(str(path), state_dict(speakers))
    names = [str(name) for name in speakers if f"{name}.embedding" in source]
    if names:  # as one vector, which is never quantised
        out.add("presets.speakers", np.concatenate([source.take(f"{name}.embedding", 1, width)[0] for name in names]))
    source.discard(r"(?s).*")
    return names, source.discarded


def _first_variant(language_model: Path, has_presets: bool) -> str:
    if not has_presets:
        return "cosyvoice-300m"
    is_named_so = "instruct" in language_model.absolute().parent.name.lower()
    instructs = is_named_so or describe_file(language_model).sha256 == _INSTRUCT_SHA256
    return "cosyvoice-300m-instruct" if instructs else "cosyvoice-300m-sft"


RECIPE = Recipe(_locate, _convert)
