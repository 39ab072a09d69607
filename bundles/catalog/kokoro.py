"""Kokoro 82M, from its ONNX export, and its voices."""

import re

from mlx_engines.bundles.catalog.entry import CatalogEntry, Size
from mlx_engines.bundles.download import HubFile

_REPO = ("onnx-community/Kokoro-82M-v1.0-ONNX", "1939ad2a8e416c0acfeecc08a694d14ef25f2231")
# A voice's name starts with a letter for its language, and `f` or `m`.
LANGUAGES = {
    "a": "en-US",
    "b": "en-GB",
    "e": "es",
    "f": "fr",
    "h": "hi",
    "i": "it",
    "j": "ja",
    "p": "pt-BR",
    "z": "zh",
}
_NAMES = {
    "af": "heart alloy aoede bella jessica kore nicole nova river sarah sky",
    "am": "adam echo eric fenrir liam michael onyx puck santa",
    "bf": "emma alice isabella lily",
    "bm": "daniel fable george lewis",
    "ef": "dora",
    "em": "alex santa",
    "ff": "siwis",
    "hf": "alpha beta",
    "hm": "omega psi",
    "if": "sara",
    "im": "nicola",
    "jf": "alpha gongitsune nezumi tebukuro",
    "jm": "kumo",
    "pf": "dora",
    "pm": "alex santa",
    "zf": "xiaobei xiaoni xiaoxiao xiaoyi",
    "zm": "yunjian yunxi yunxia yunyang",
}
# A language's first voice is its default.
VOICES = tuple(f"{kind}_{name}" for kind, names in _NAMES.items() for name in names.split())


def language_of(voice: str) -> str | None:
    return LANGUAGES.get(voice[0]) if re.match("[a-z][fm]_", voice) else None


_FILES = {
    "model": HubFile(*_REPO, "onnx/model.onnx"),
    "config": HubFile(*_REPO, "tokenizer.json"),
    **{f"voices/{name}": HubFile(*_REPO, f"voices/{name}.bin") for name in VOICES},
}
_SIZE = Size(354, 88, cache_mb=300)  # the vocoder holds a whole segment
ENTRIES = (CatalogEntry("kokoro-82m", "kokoro", tuple(LANGUAGES.values()), "Apache-2.0", _FILES, size=_SIZE),)
