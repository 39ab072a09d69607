"""F5-TTS and E2-TTS. Their vocoder, Vocos, is under the MIT licence, and also completes a user's own checkpoint."""

from mlx_engines.bundles.catalog.entry import CatalogEntry, Size
from mlx_engines.bundles.download import HubFile

_F5 = ("SWivid/F5-TTS", "84e5a410d9cead4de2f847e7c9369a6440bdfaca")
_E2 = ("SWivid/E2-TTS", "851141880b5ca38050025e98dfdee27dc553f86e")
_VOCOS = ("charactr/vocos-mel-24khz", "0feb3fdd929bcd6649e0e7c5a688cf7dd012ef21")
_LICENSE = "CC BY-NC 4.0 (non-commercial): https://creativecommons.org/licenses/by-nc/4.0/"
_MODELS = {
    "f5-tts-v1-base": (HubFile(*_F5, "F5TTS_v1_Base/model_1250000.safetensors"), Size(1403, 351)),
    "f5-tts-base": (HubFile(*_F5, "F5TTS_Base/model_1200000.safetensors"), Size(1403, 351)),
    "e2-tts-base": (HubFile(*_E2, "E2TTS_Base/model_1200000.safetensors"), Size(1389, 347)),
}

LANGUAGES = ("en", "zh")
COMMON = {
    "vocabulary": HubFile(*_F5, "F5TTS_v1_Base/vocab.txt"),
    "vocoder": HubFile(*_VOCOS, "pytorch_model.bin"),
    "vocoder_config": HubFile(*_VOCOS, "config.yaml"),
}
ENTRIES = tuple(
    CatalogEntry(name, "f5-tts", LANGUAGES, _LICENSE, {"model": file} | COMMON, restricted=True, size=size, clones=True)
    for name, (file, size) in _MODELS.items()
)
