"""Magpie's releases. They share a repository and a file name, and differ in architecture."""

from mlx_engines.bundles.catalog.entry import CatalogEntry, Size
from mlx_engines.bundles.download import HubFile

CODEC = HubFile(
    "nvidia/nemo-nano-codec-22khz-1.89kbps-21.5fps",
    "3c482a402a3c4cf33690a2c0f0a7d41afea6bd6a",
    "nemo-nano-codec-22khz-1.89kbps-21.5fps.nemo",
)
_NINE = ("en", "es", "de", "fr", "it", "vi", "hi", "zh", "ja")


def _release(name: str, revision: str, languages: tuple[str, ...], size: Size) -> CatalogEntry:
    model = HubFile("nvidia/magpie_tts_multilingual_357m", revision, "magpie_tts_multilingual_357m.nemo")
    files = {"model": model, "codec": CODEC}
    return CatalogEntry(name, "magpie", languages, "NVIDIA Open Model License", files, size=size)


ENTRIES = (
    _release("magpie-v2602", "34d7e40da85cabc97f92198889b65cea27bc7fd1", _NINE, Size(1600, 256, is_estimate=True)),
    _release(
        "magpie-v2607",
        "5023df68bd3f5b5ce6d666a50979bc501af145cc",
        (*_NINE, "pt-BR", "ko", "ar", "ar-AE", "ar-SA"),
        Size(1900, 316, is_estimate=True),
    ),
)
