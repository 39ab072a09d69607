"""What a checkpoint's tensors cannot say. F5 v1 and the first F5 have the same ones, and use them differently."""

import re
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mlx_engines.bundles.catalog.f5_tts import LANGUAGES
from mlx_engines.converters.formats.file_window import reading
from mlx_engines.converters.formats.json_file import read_json
from mlx_engines.converters.formats.plain_yaml import MAX_YAML_BYTES, load_yaml
from mlx_engines.converters.tensors import Checkpoint
from mlx_engines.errors import SpeechWarning

_FIRST_RELEASE: dict[str, Any] = {"text_mask_padding": False, "pe_attn_head": 1}
_V1: dict[str, Any] = {"text_mask_padding": True, "pe_attn_head": None}
_VERSION_IN_NAME = re.compile(r"f5[-_]?tts[-_](v1|base|small)(?![a-z\d])", re.IGNORECASE)
_RELEASED_FILE = re.compile(r"(?:pretrained_)?model_(1250000|1200000)")
_LANGUAGE_TAG = re.compile(r"[a-z]{2,3}(-[A-Za-z\d]{2,8})*")
# Options of upstream's backbones that no tensor would give away, with the only values that this engine runs.
_FIXED = {"dim_head": 64, "text_embedding_average_upsampling": False, "skip_connect_type": "concat"}


@dataclass(frozen=True)
class Settings:
    masks_text_padding: bool
    rotates_all_heads: bool
    languages: tuple[str, ...]


def read_settings(model: Path, source: Checkpoint, configs: Sequence[Path], *, is_unet: bool) -> Settings:
    """From the files beside the checkpoint, the first of which wins; else from names."""
    stated: dict[str, Any] = {}
    for path in reversed(configs):
        stated |= _flattened(read_config(path))
    if stated.get("mel_spec_type", "vocos") != "vocos" or "bigvgan" in _own_name(model).lower():
        raise source.error("it was trained for the BigVGAN vocoder, and this engine has Vocos; use a model for Vocos")
    for name, value in _FIXED.items():
        if stated.get(name, value) != value:
            raise source.error(f"its config has {name} = {stated[name]!r:.40}, and this engine runs only {value!r}")
    if stated.keys() & {"dim", *_V1}:
        arch = _V1 | stated  # upstream's defaults for what an architecture leaves out
    else:
        arch = _FIRST_RELEASE if is_unet or not _is_v1(model, source, stated) else _V1
    if arch["pe_attn_head"] not in (None, 1) or not isinstance(arch["text_mask_padding"], bool):
        raise source.error("in its config, pe_attn_head must be 1 or null, and text_mask_padding true or false")
    return Settings(bool(arch["text_mask_padding"]), arch["pe_attn_head"] is None, _languages(stated, source))


def read_config(path: Path) -> dict[str, Any]:
    if path.suffix.lower() == ".json":
        return read_json(path)
    with reading(str(path)), path.open("rb") as file:
        content = load_yaml(file.read(MAX_YAML_BYTES))
    return content if isinstance(content, dict) else {}


def section(config: Mapping[str, Any], *names: str) -> dict[str, Any]:
    """A nested mapping, or an empty one."""
    found: Any = config
    for name in names:
        found = found.get(name) if isinstance(found, dict) else None
    return found if isinstance(found, dict) else {}


def _flattened(config: dict[str, Any]) -> dict[str, Any]:
    """Upstream's training config has sections, where the community's configs and the trainer's settings have none."""
    return config | section(config, "model", "arch") | section(config, "model", "mel_spec")


def _own_name(model: Path) -> str:
    return f"{model.absolute().parent.name}/{model.name}"


def _is_v1(model: Path, source: Checkpoint, stated: Mapping[str, Any]) -> bool:
    for name in (str(stated.get("exp_name")), model.name, _own_name(model)):
        if version := _VERSION_IN_NAME.search(name):
            return version[1].lower() == "v1"
    if "mel_spec.mel_stft.mel_scale.fb" in source:  # the trainer stopped saving this before v1
        return False
    # The trainer copies the model that it starts from into the project's folder.
    for file in (*sorted(model.parent.glob("pretrained_*")), model):
        if released := _RELEASED_FILE.fullmatch(file.stem):
            return released[1] == "1250000"
    warnings.warn(
        f"nothing says which F5-TTS {model.name} was trained from, so v1 is assumed; if it speaks gibberish, put a "
        'config.json beside it that holds {"text_mask_padding": false, "pe_attn_head": 1}',
        SpeechWarning,
        stacklevel=2,
    )
    return True


def _languages(stated: Mapping[str, Any], source: Checkpoint) -> tuple[str, ...]:
    tags = stated.get("languages", list(LANGUAGES))
    tags = tags if isinstance(tags, list) else [tags]
    if not tags or not all(isinstance(tag, str) and _LANGUAGE_TAG.fullmatch(tag) for tag in tags):
        raise source.error(f'its config has the languages {tags!r:.60}; give a list of tags, such as ["fr", "pt-BR"]')
    return tuple(tags)
