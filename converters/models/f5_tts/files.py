"""Finding a checkpoint and the files that go with it, where upstream's trainer and the community's models keep them."""

from collections.abc import Iterable
from pathlib import Path

from mlx_engines.converters.formats.safetensors_file import read_safetensors
from mlx_engines.converters.formats.torch_file import read_torch, state_dict
from mlx_engines.converters.tensors import LazyTensor
from mlx_engines.errors import CheckpointError

TEXT_TABLE = "transformer.text_embed.text_embed.weight"
_SUFFIXES = (".safetensors", ".pt")
_VOCODER_FOLDERS = ("vocos-mel-24khz", "vocos", "checkpoints/vocos-mel-24khz")
_MOST_PROBED = 4  # files of a folder


def read_model(path: Path) -> dict[str, LazyTensor]:
    """The network's tensors, without their prefixes. A trainer's file has several sets: the moving average is taken."""
    if path.suffix.lower() == ".safetensors":
        tensors = read_safetensors(path)
    else:
        tree = read_torch(path)
        if isinstance(tree, dict):
            tree = tree.get("ema_model_state_dict") or tree.get("model_state_dict") or tree
        tensors = state_dict(tree)
    return {name.removeprefix("ema_model."): tensor for name, tensor in tensors.items()}


def is_checkpoint(path: Path) -> bool:
    """Whether this is such a model's file, or a folder that holds one."""
    for file in _candidates(path)[:_MOST_PROBED]:
        try:
            if TEXT_TABLE in read_model(file):
                return True
        except CheckpointError:
            continue
    return False


def locate(source: Path) -> dict[str, Path]:
    """The vocabulary and the vocoder are downloaded if they are left out."""
    model = _chosen(source) if source.is_dir() else source
    folder = model.absolute().parent
    files = {"model": model}
    if vocabulary := _vocabulary(folder):
        files["vocabulary"] = vocabulary
    for index, config in enumerate(_named(folder, "config.json", "setting.json", "*.yaml", "*.yml")):
        files[f"config-{index}"] = config
    places = (root / name for root in (folder, *folder.parents[:2]) for name in _VOCODER_FOLDERS)
    if vocoder := next((place for place in places if (place / "pytorch_model.bin").is_file()), None):
        files["vocoder"] = vocoder / "pytorch_model.bin"
        if (vocoder / "config.yaml").is_file():
            files["vocoder_config"] = vocoder / "config.yaml"
    return files


def _candidates(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path] if path.suffix.lower() in _SUFFIXES and path.is_file() else []
    patterns = [f"*{suffix}" for suffix in _SUFFIXES]
    return _named(path, *patterns) or _named(path, *(f"[FE][52]TTS*/{pattern}" for pattern in patterns))


def _chosen(folder: Path) -> Path:
    found = _candidates(folder)
    trained = [file for file in found if not file.name.startswith("pretrained_")] or found
    latest = [file for file in trained if file.stem == "model_last"] or trained
    if not latest:
        raise CheckpointError(f"{folder} holds no .safetensors or .pt file; name the checkpoint to convert")
    if len(latest) > 1:
        raise CheckpointError(
            f"{folder} holds several checkpoints ({_listed(latest, folder)}); name the one to convert"
        )
    return latest[0]


def _vocabulary(folder: Path) -> Path | None:
    # The trainer writes to ckpts/NAME, and keeps that project's vocabulary in data/NAME_TOKENIZER.
    projects = [folder.parent.parent / "data" / f"{folder.name}_{kind}" for kind in ("pinyin", "char", "custom")]
    for place in (folder, *projects, folder.parent):
        found = _named(place, "vocab.txt") or _named(place, "vocab*.txt")
        if len(found) > 1:
            raise CheckpointError(f"{place} holds {_listed(found, place)}; rename this model's to vocab.txt")
        if found:
            return found[0]
    return None


def _named(folder: Path, *patterns: str) -> list[Path]:
    """The files that match in any case, but for hidden ones such as macOS's `._` files."""
    found = (file for pattern in patterns for file in sorted(folder.glob(_in_any_case(pattern))))
    return [file for file in found if file.is_file() and not file.name.startswith(".")]


def _in_any_case(pattern: str) -> str:
    parent, slash, name = pattern.rpartition("/")
    return parent + slash + "".join(f"[{char}{char.upper()}]" if char.isalpha() else char for char in name)


def _listed(files: Iterable[Path], folder: Path) -> str:
    names = [str(file.relative_to(folder)) for file in files]
    return ", ".join(names[:4]) + (", …" if len(names) > 4 else "")
