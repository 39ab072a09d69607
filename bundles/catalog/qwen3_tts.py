"""Qwen3-TTS with the 12 Hz codec."""

from mlx_engines.bundles.catalog.entry import CatalogEntry, Size
from mlx_engines.bundles.download import HubFile

_REVISIONS = {
    "0.6B-CustomVoice": "85e237c12c027371202489a0ec509ded67b5e4b5",
    "1.7B-CustomVoice": "0c0e3051f131929182e2c023b9537f8b1c68adfe",
    "1.7B-VoiceDesign": "5ecdb67327fd37bb2e042aab12ff7391903235d3",
    "0.6B-Base": "5d83992436eae1d760afd27aff78a71d676296fc",
    "1.7B-Base": "fd4b254389122332181a7c3db7f27e918eec64e3",
}
_SIZES = {
    "0.6B-CustomVoice": Size(2498, 1077),
    "1.7B-CustomVoice": Size(4520, 2088),
    "1.7B-VoiceDesign": Size(4520, 2088),
    "0.6B-Base": Size(2516, 1086),
    "1.7B-Base": Size(4544, 2100),
}
FILES = {
    "weights": "model.safetensors",
    "config": "config.json",
    "generation": "generation_config.json",
    "vocabulary": "vocab.json",
    "merges": "merges.txt",
    "codec": "speech_tokenizer/model.safetensors",
    "codec_config": "speech_tokenizer/config.json",
}
# Upstream's name for each language.
LANGUAGES = {
    "en": "english",
    "zh": "chinese",
    "ja": "japanese",
    "ko": "korean",
    "de": "german",
    "fr": "french",
    "ru": "russian",
    "pt": "portuguese",
    "es": "spanish",
    "it": "italian",
}

ENTRIES = tuple(
    CatalogEntry(
        f"qwen3-tts-{variant.lower()}",
        "qwen3-tts",
        tuple(LANGUAGES),
        "Apache-2.0",
        {role: HubFile(f"Qwen/Qwen3-TTS-12Hz-{variant}", revision, path) for role, path in FILES.items()},
        size=_SIZES[variant],
        clones=variant.endswith("Base"),
    )
    for variant, revision in _REVISIONS.items()
)
