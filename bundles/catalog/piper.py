"""Piper's voices."""

import json
import re

from mlx_engines.bundles.catalog.entry import CatalogEntry, Size
from mlx_engines.bundles.download import HubFile

_REPO = "rhasspy/piper-voices"
_REVISION = "787e2bde51f316fdd6727dbe37b765f37c766413"
_NAME = re.compile(r"([a-z]{2,3})_([A-Z]{2})-(\w{1,64})-(x_low|low|medium|high)")
# The usual ones. A voice with many speakers is up to a fifth larger.
_SIZES = {
    quality: Size(megabytes, megabytes // 4, is_estimate=True)
    for quality, megabytes in {"x_low": 28, "low": 63, "medium": 64, "high": 114}.items()
}


def voice(name: str) -> CatalogEntry | None:
    """Any name of Piper's form is a voice: its files' paths follow from it."""
    match = _NAME.fullmatch(name)
    if match is None:
        return None
    language, region, speaker, size = match.groups()
    folder = f"{language}/{language}_{region}/{speaker}/{size}"
    card = f"https://huggingface.co/{_REPO}/blob/{_REVISION}/{folder}/MODEL_CARD"
    terms = "public-domain data" if speaker == "ljspeech" else "per voice"
    files = {
        role: HubFile(_REPO, _REVISION, f"{folder}/{name}{suffix}")
        for role, suffix in (("model", ".onnx"), ("config", ".onnx.json"))
    }
    return CatalogEntry(name, "piper", (f"{language}-{region}",), f"{terms}: {card}", files, size=_SIZES[size])


_LISTED = (
    "en_US-ljspeech-medium",
    "en_US-ljspeech-high",
    "en_US-john-medium",
    "en_GB-cori-high",
    "de_DE-thorsten-medium",
    "es_ES-davefx-medium",
    "fr_FR-siwis-medium",
    "hi_IN-pratham-medium",
    "it_IT-paola-medium",
    "nl_NL-pim-medium",
    "pl_PL-gosia-medium",
    "pt_BR-faber-medium",
    "ru_RU-denis-medium",
    "vi_VN-vais1000-medium",
    "zh_CN-huayan-medium",
)

ENTRIES = tuple(filter(None, map(voice, _LISTED)))


def index() -> list[CatalogEntry]:
    """Every voice at the pinned revision. The list is downloaded once."""
    names = json.loads(HubFile(_REPO, _REVISION, "voices.json").fetch().read_bytes())
    return list(filter(None, map(voice, names)))
