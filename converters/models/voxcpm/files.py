"""Finding a model's files, or a LoRA's and those of its base."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from mlx_engines.bundles.catalog.entry import CatalogEntry
from mlx_engines.bundles.catalog.voxcpm import ENTRIES, FILES, LORA_CONFIG, LORA_FILES
from mlx_engines.converters.formats.json_file import read_json
from mlx_engines.converters.formats.safetensors_file import read_safetensors
from mlx_engines.converters.formats.torch_file import read_torch, state_dict
from mlx_engines.converters.tensors import LazyTensor
from mlx_engines.errors import CheckpointError


def read_tensors(path: Path) -> dict[str, LazyTensor]:
    if path.suffix == ".safetensors":
        tensors = read_safetensors(path)
    else:
        tree = read_torch(path)
        tensors = state_dict(tree.get("state_dict", tree) if isinstance(tree, dict) else tree)
    return {name.replace("_orig_mod.", ""): tensor for name, tensor in tensors.items()}  # from `torch.compile`


def locate(source: Path) -> dict[str, Path]:
    """A LoRA's base is left out if it is a released model, which `with_base` downloads."""
    folder = source if source.is_dir() else source.parent
    if role := next((role for role, names in FILES.items() if source.name in names), None):
        return _model_files(folder) | {role: source}
    is_named = source.is_file() and source.suffix != ".json"  # any other weights are a LoRA's, perhaps renamed
    if (lora := source if is_named else _first(folder, LORA_FILES)) is None:
        return _model_files(folder)
    config = folder / LORA_CONFIG
    if not config.is_file():
        raise CheckpointError(
            f"{folder} lacks {LORA_CONFIG}, which the trainer saves with a LoRA. It holds "
            '{"base_model": FOLDER, "lora_config": {"r": RANK, "alpha": ALPHA}}'
        )
    base = _base(config)
    return {"lora": lora, "lora_config": config} | (_model_files(base) if isinstance(base, Path) else {})


def with_base(files: Mapping[str, Path]) -> Mapping[str, Path]:
    if "model" in files:
        return files
    base = _base(files["lora_config"])
    assert isinstance(base, CatalogEntry)
    return {**files, **{role: file.fetch() for role, file in base.files.items()}}


def _model_files(folder: Path) -> dict[str, Path]:
    found = {role: _first(folder, names) for role, names in FILES.items()}
    if missing := [" or ".join(FILES[role]) for role, path in found.items() if path is None]:
        raise CheckpointError(f"{folder} lacks {', '.join(missing)}; download all the files of a VoxCPM model")
    return {role: path for role, path in found.items() if path}


def _base(config: Path) -> Path | CatalogEntry:
    """The trainer notes a repository's name, or a path on its own machine from where it was started."""
    named, folder = read_json(config).get("base_model"), config.absolute().parent
    if _first(folder, FILES["model"]):
        return folder
    if isinstance(named, str) and named:
        path = Path(os.path.expanduser(named))  # noqa: PTH111 (pathlib raises on an unknown user)
        for place in (root / path for root in (folder, *folder.parents, Path())):
            if _first(place, FILES["model"]):
                return place
        # A download's folder is the repository's name, perhaps after its owner's and before a snapshot's.
        last = re.split(r"[/\\]", re.sub(r"([/\\]snapshots[/\\]\w+)?[/\\]*$", "", named[-500:]))[-1]
        for entry in ENTRIES:
            if _plain(last).removeprefix("models").removeprefix("openbmb") == _plain(entry.name):
                return entry
    raise CheckpointError(
        f"the LoRA's base, {named!r:.200}, is neither a folder here nor a released model; set base_model in {config} "
        f"to its folder, or to one of {', '.join(entry.name for entry in ENTRIES)}"
    )


def _plain(name: str) -> str:
    return re.sub("[^a-z0-9]", "", name.lower())


def _first(folder: Path, names: Sequence[str]) -> Path | None:
    return next((folder / name for name in names if os.path.isfile(folder / name)), None)  # noqa: PTH113 (never raises)
