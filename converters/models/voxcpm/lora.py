"""Merging a LoRA from upstream's trainer into the tensors of its base."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

import msgspec
import numpy as np

from mlx_engines.converters.formats.json_file import read_json
from mlx_engines.converters.models.voxcpm.files import read_tensors
from mlx_engines.converters.models.voxcpm.settings import Count, Positive
from mlx_engines.converters.tensors import Checkpoint, LazyTensor
from mlx_engines.errors import CheckpointError


class _Lora(msgspec.Struct):
    r: Count = 8
    alpha: Positive = 16


class _Saved(msgspec.Struct):
    lora_config: _Lora


def merged(base: Mapping[str, LazyTensor], files: Mapping[str, Path]) -> dict[str, LazyTensor]:
    try:
        config = msgspec.convert(read_json(files["lora_config"]), _Saved).lora_config
    except msgspec.ValidationError as error:
        raise CheckpointError(f"{files['lora_config']} is not a LoRA's config ({error!s:.120})") from error
    own = read_tensors(files["lora"])
    lora, tensors = Checkpoint(f"{files['lora']} onto {files['model'].parent}", {**base, **own}), dict(base)
    if not own:
        raise lora.error("it holds no tensors")
    for name in own:
        layer, _, half = name.rpartition(".")
        if half not in ("lora_A", "lora_B") or f"{layer}.weight" not in base:
            raise lora.error(f"its tensor {name} adapts no layer of that base")
        outputs, inputs = lora.shape(f"{layer}.weight", None, None)
        lora.shape(f"{layer}.lora_A", config.r, inputs)
        lora.shape(f"{layer}.lora_B", outputs, config.r)
        tensors[f"{layer}.weight"] = LazyTensor((outputs, inputs), partial(_adapted, lora, layer, config))
    return tensors


def _adapted(lora: Checkpoint, layer: str, config: _Lora) -> np.ndarray:
    weight, down, up = (lora.take(f"{layer}.{part}", None, None) for part in ("weight", "lora_A", "lora_B"))
    adapted: np.ndarray = weight + (up * np.float32(config.alpha / config.r)) @ down
    return adapted
