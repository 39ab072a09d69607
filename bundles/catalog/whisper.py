"""OpenAI's Whisper models."""

from mlx_engines.bundles.catalog.entry import CatalogEntry, Size
from mlx_engines.bundles.download import HubFile

_REVISIONS = {
    "whisper-large-v3-turbo": "41f01f3fe87f28c78e2fbf8b568835947dd65ed9",
    "whisper-large-v3": "06f233fe06e710322aca913c1bc4249a0d71fce1",
    "whisper-medium": "abdf7c39ab9d0397620ccaea8974cc764cd0953e",
    "whisper-small": "973afd24965f72e36ca33b3055d56a652f456b4d",
    "whisper-base": "e37978b90ca9030d5170a5c07aadb050351a65bb",
    "whisper-tiny": "169d4a4341b33bc18d8881c4b69c2e104e1cc0af",
}
_SIZES = {
    "whisper-large-v3-turbo": Size(1620, 809, is_estimate=True),
    "whisper-large-v3": Size(3090, 1543, is_estimate=True),
    "whisper-medium": Size(3060, 764, is_estimate=True),
    "whisper-small": Size(969, 242),
    "whisper-base": Size(293, 73),
    "whisper-tiny": Size(154, 38),
}
_FILES = {
    "weights": "model.safetensors",
    "config": "config.json",
    "generation": "generation_config.json",
    "tokenizer": "tokenizer.json",
}

ENTRIES = tuple(
    CatalogEntry(
        name,
        "whisper",
        ("mul",),  # the tag for many languages; a bundle lists them
        "MIT" if name.endswith("turbo") else "Apache-2.0",
        {role: HubFile(f"openai/{name}", revision, path) for role, path in _FILES.items()},
        size=_SIZES[name],
    )
    for name, revision in _REVISIONS.items()
)
