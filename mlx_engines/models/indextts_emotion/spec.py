"""How IndexTTS's emotion model is found and converted. It does not speak, so it is a family and not an engine."""

from pathlib import Path

from mlx_engines.bundles.catalog.indextts_emotion import FOLDER, NAME
from mlx_engines.contract.spec import Family, Lazy

FAMILY = Family(
    name=NAME,
    checkpoint="model*.safetensors",
    recipe=Lazy("converters.models.indextts_emotion:RECIPE"),
    network=Lazy("models.indextts_emotion.model:EmotionModel"),
    engine=Lazy("models.indextts_emotion.generate:EmotionEngine"),
    notice=Path(__file__).with_name("NOTICE"),
    # Nothing in its files tells it from any other Qwen3.
    recognizes=lambda path: (path if path.is_dir() else path.parent).absolute().name == FOLDER,
)
SPECS = (FAMILY,)
