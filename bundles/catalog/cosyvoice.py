"""CosyVoice 1, 2 and 3."""

from mlx_engines.bundles.catalog.entry import CatalogEntry, Size
from mlx_engines.bundles.download import HubFile

SETTINGS = {1: "cosyvoice.yaml", 2: "cosyvoice2.yaml", 3: "cosyvoice3.yaml"}
PRESETS = "spk2info.pt"
WHISPER_TOKENIZER = HubFile("openai/whisper-tiny", "169d4a4341b33bc18d8881c4b69c2e104e1cc0af", "tokenizer.json")
LANGUAGES = {
    1: ("en", "zh", "ja", "ko", "yue"),
    2: ("en", "zh", "ja", "ko", "yue"),
    3: ("en", "zh", "ja", "ko", "yue", "de", "es", "fr", "it", "ru"),
}
_QWEN = {
    "qwen_config": "CosyVoice-BlankEN/config.json",
    "tokenizer_config": "CosyVoice-BlankEN/tokenizer_config.json",
    "vocabulary": "CosyVoice-BlankEN/vocab.json",
    "merges": "CosyVoice-BlankEN/merges.txt",
}


def files_of(version: int) -> dict[str, str]:
    """What every model of a version has in its folder, by role."""
    return {
        "language_model": "llm.pt",
        "flow": "flow.pt",
        "vocoder": "hift.pt",
        "speaker_encoder": "campplus.onnx",
        "speech_tokenizer": f"speech_tokenizer_v{version}.onnx",
        "settings": SETTINGS[version],
        **(_QWEN if version > 1 else {}),
    }


def _entry(name: str, version: int, repo: str, revision: str, size: Size, *, presets: bool = False) -> CatalogEntry:
    paths = files_of(version) | ({"presets": PRESETS} if presets else {})
    files = {role: HubFile(f"FunAudioLLM/{repo}", revision, path) for role, path in paths.items()}
    files |= {"tokenizer": WHISPER_TOKENIZER} if version == 1 else {}
    return CatalogEntry(name, "cosyvoice", LANGUAGES[version], "Apache-2.0", files, size=size, clones=True)


_FIRST = Size(2298, 574)
# With the flow's cache for 15 s of clip and speech.
_SECOND, _THIRD = Size(3086, 770, cache_mb=15 * 229), Size(4439, 1109, cache_mb=15 * 180)
ENTRIES = (
    _entry("cosyvoice3", 3, "Fun-CosyVoice3-0.5B-2512", "29e01c4e8d000f4bcd70751be16fa94bf3d85a18", _THIRD),
    _entry("cosyvoice2", 2, "CosyVoice2-0.5B", "eec1ae6c79877dbd9379285cf8789c9e0879293d", _SECOND),
    _entry("cosyvoice-300m", 1, "CosyVoice-300M", "24c40509c3c5ea6fe06b5f8790ff99e3714a6bee", _FIRST),
    _entry(
        "cosyvoice-300m-sft", 1, "CosyVoice-300M-SFT", "fbb71de2afe387ed854eebd80b9f3d078c6b9869", _FIRST, presets=True
    ),
    _entry(
        "cosyvoice-300m-instruct",
        1,
        "CosyVoice-300M-Instruct",
        "706bee1915e9fd1f1214929e2a0509c874cff433",
        _FIRST,
        presets=True,
    ),
)
