"""Finding a checkpoint's model, config and voices, and reading the voices."""

from pathlib import Path

import numpy as np

from mlx_engines.converters.formats.json_file import read_json
from mlx_engines.converters.formats.torch_file import read_torch
from mlx_engines.converters.tensors import Checkpoint, LazyTensor
from mlx_engines.errors import CheckpointError

VOICE = "voices/"  # before a voice's name, its file's role
_EXPORTS = ("onnx/model.onnx", "model.onnx")


def is_checkpoint(path: Path) -> bool:
    """A folder of either layout, or the model in one. Only the config is read."""
    if not path.is_dir() and path.suffix not in (".onnx", ".pth"):
        return False
    try:
        config = read_json(_root(path) / "config.json")
    except CheckpointError:
        return any((_root(path) / "voices").glob("[a-z][fm]_*.bin"))
    return config.get("model_type") == "style_text_to_speech_2" or {"plbert", "istftnet"} <= config.keys()


def locate(source: Path) -> dict[str, Path]:
    root = _root(source)
    models = [source]
    if source.is_dir():
        models = _listed(source, "*.pth") or [source / name for name in _EXPORTS if (source / name).is_file()][:1]
    if not models:
        raise CheckpointError(f"{source} has neither onnx/model.onnx nor a .pth file; name Kokoro's folder")
    if len(models) > 1:
        raise CheckpointError(f"{source} holds {len(models)} files named *.pth; name the one to convert")
    config = root / ("tokenizer.json" if models[0].suffix == ".onnx" else "config.json")
    if not config.is_file():
        raise CheckpointError(f"{root} has no {config.name}; download it from where the model came from")
    voices = {VOICE + file.stem: file for kind in ("*.bin", "*.pt") for file in _listed(root / "voices", kind)}
    if not voices:
        raise CheckpointError(f"{root / 'voices'} has no voice; put at least one there, such as af_heart.bin or .pt")
    return {"model": models[0], "config": config, **voices}


def read_voice(path: Path, rows: int, width: int) -> np.ndarray:
    """A style for each number of phonemes. A `.bin` is bare float32."""
    if path.suffix == ".pt":
        tensor = read_torch(path)
        if not isinstance(tensor, LazyTensor):
            raise CheckpointError(f"{path} is not a voice, which is one tensor; move it out of the folder")
        values = Checkpoint(str(path), {path.stem: tensor}).take(path.stem, *tensor.shape[:-1], width).ravel()
    else:
        try:
            values = np.fromfile(path, "<f4")
        except OSError as error:
            raise CheckpointError(f"cannot read the voice {path}: {error.strerror}") from error
    if values.size % width or values.size < rows * width or not np.isfinite(values).all():
        raise CheckpointError(f"{path} is not a voice of {rows} rows of {width} numbers; download it again")
    return values.reshape(-1, width)[:rows]


def _root(path: Path) -> Path:
    folder = path.absolute() if path.is_dir() else path.absolute().parent
    return folder.parent if folder.name == "onnx" and not (folder / "voices").is_dir() else folder


def _listed(folder: Path, pattern: str) -> list[Path]:
    """Less the `._` files that macOS leaves on other disks."""
    return sorted(file for file in folder.glob(pattern) if not file.name.startswith("."))
