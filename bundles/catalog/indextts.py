"""IndexTTS 1.5, 2 and 2.5, with the encoders and the vocoder that the later two take from other publishers."""

from mlx_engines.bundles.catalog.entry import CatalogEntry, Size
from mlx_engines.bundles.catalog.indextts_emotion import LICENSE
from mlx_engines.bundles.download import HubFile

_FIRST = ("IndexTeam/IndexTTS-1.5", "25851a6036dfd3095bb70fb3c8f49217104672c3")
_SECOND = ("IndexTeam/IndexTTS-2", "740dcaff396282ffb241903d150ac011cd4b1ede")
_NEWEST = ("IndexTeam/IndexTTS-2.5", "c39ce5ba981572cb187443877ff559dfb246ce63")
_W2V_BERT = ("facebook/w2v-bert-2.0", "da985ba0987f70aaeb84a80f2851cfac8c697a7b")
_BIGVGAN = ("nvidia/bigvgan_v2_22khz_80band_256x", "633ff708ed5b74903e86ff1298cf4a98e921c513")
_CAMPPLUS = ("funasr/campplus", "e4b6ede7ce16997aff4ae69fbca1f0175e2afede")
_MASKGCT = ("amphion/MaskGCT", "265c6cef07625665d0c28d2faafb1415562379dc")

_EVERY_VERSION = {"gpt": "gpt.pth", "config": "config.yaml"}
_LATER_VERSIONS = _EVERY_VERSION | {
    "s2mel": "s2mel.pth",
    "speaker_matrix": "feat1.pt",
    "emotion_matrix": "feat2.pt",
    "stats": "wav2vec2bert_stats.pt",
}
_HELPERS = {
    "w2v_bert": HubFile(*_W2V_BERT, "model.safetensors"),
    "w2v_bert_config": HubFile(*_W2V_BERT, "config.json"),
    "campplus": HubFile(*_CAMPPLUS, "campplus_cn_common.bin"),
    "vocoder": HubFile(*_BIGVGAN, "bigvgan_generator.pt"),
    "vocoder_config": HubFile(*_BIGVGAN, "config.json"),
}


def _in(repository: tuple[str, str], **paths: str) -> dict[str, HubFile]:
    return {role: HubFile(*repository, path) for role, path in paths.items()}


FILES = {
    "2.5": _in(_NEWEST, **_LATER_VERSIONS, tokenizer="multilingual_zh_ja_yue_char_del.tiktoken", codec="codec.pth")
    | _HELPERS,
    "2": _in(_SECOND, **_LATER_VERSIONS, tokenizer="bpe.model")
    | _in(_MASKGCT, codec="semantic_codec/model.safetensors")
    | _HELPERS,
    "1.5": _in(_FIRST, **_EVERY_VERSION, tokenizer="bpe.model", vocoder="bigvgan_generator.pth"),
}
LANGUAGES = {"2.5": ("en", "zh", "ja", "es", "ar"), "2": ("en", "zh"), "1.5": ("en", "zh")}
_SIZES = {"2.5": Size(7082, 1390), "2": Size(7664, 1510), "1.5": Size(1708, 700)}
_LICENSES = {"2": f"{LICENSE} , and its codec under CC-BY-NC-4.0: https://huggingface.co/amphion/MaskGCT"}

ENTRIES = tuple(
    CatalogEntry(
        f"indextts-{version}",
        "indextts",
        LANGUAGES[version],
        _LICENSES.get(version, LICENSE),
        files,
        restricted=True,
        size=_SIZES[version],
        clones=True,
    )
    for version, files in FILES.items()
)
