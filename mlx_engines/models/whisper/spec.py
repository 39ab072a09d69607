"""How Whisper's models are found and converted. It does not speak, so it is a family and not an engine."""

import json
from pathlib import Path

from mlx_engines.contract.spec import Family, Lazy


def _recognizes(path: Path) -> bool:
    try:
        config = json.loads(((path if path.is_dir() else path.parent) / "config.json").read_bytes())
    except (OSError, ValueError, RecursionError):
        return False
    return isinstance(config, dict) and config.get("model_type") == "whisper"


SPECS = (
    Family(
        name="whisper",
        checkpoint="model*.safetensors",
        recipe=Lazy("converters.models.whisper:RECIPE"),
        network=Lazy("models.whisper.model:Whisper"),
        engine=Lazy("models.whisper.generate:WhisperEngine"),
        recognizes=_recognizes,
        training=Lazy("models.whisper.train:TRAINING"),
    ),
)
