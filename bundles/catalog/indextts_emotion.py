"""The language model that turns a described emotion into IndexTTS's eight weights. Versions 2 and 2.5 ship the same."""

from mlx_engines.bundles.catalog.entry import CatalogEntry, Size
from mlx_engines.bundles.download import HubFile

NAME = "indextts-emotion"
FOLDER = "qwen0.6bemo4-merge"
LICENSE = "bilibili Model Use License: https://github.com/index-tts/index-tts/blob/main/LICENSE"
LANGUAGES = ("zh", "en")
FILES = {"weights": "model.safetensors", "config": "config.json", "tokenizer": "tokenizer.json"}
_REPO, _REVISION = "IndexTeam/IndexTTS-2.5", "c39ce5ba981572cb187443877ff559dfb246ce63"

ENTRIES = (
    CatalogEntry(
        NAME,
        NAME,
        LANGUAGES,
        LICENSE,
        {role: HubFile(_REPO, _REVISION, f"{FOLDER}/{path}") for role, path in FILES.items()},
        restricted=True,
        size=Size(1204, 596),
    ),
)
