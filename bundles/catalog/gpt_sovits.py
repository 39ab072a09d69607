"""GPT-SoVITS's base models. Their files are also what a user's own pair is completed with."""

from mlx_engines.bundles.catalog.entry import CatalogEntry, Size
from mlx_engines.bundles.download import HubFile

_MODELS = ("lj1995/GPT-SoVITS", "8f8857563c040d542de108a2c18b0425abd6c9c5")
_HELPERS = ("XXXXRT/GPT-SoVITS-Pretrained", "0c47645e02a7bc3688d7b263b0042c81e3cd82cd")
_SPEAKER = "sv/pretrained_eres2netv2w24s4ep4.ckpt"
_BIGVGAN = "models--nvidia--bigvgan_v2_24khz_100band_256x"
_OWN = {
    "v2ProPlus": {"sovits": "v2Pro/s2Gv2ProPlus.pth", "gpt": "s1v3.ckpt", "speaker": _SPEAKER},
    "v2Pro": {"sovits": "v2Pro/s2Gv2Pro.pth", "gpt": "s1v3.ckpt", "speaker": _SPEAKER},
    "v2": {
        "sovits": "gsv-v2final-pretrained/s2G2333k.pth",
        "gpt": "gsv-v2final-pretrained/s1bert25hz-5kh-longer-epoch=12-step=369668.ckpt",
    },
    "v1": {"sovits": "s2G488k.pth", "gpt": "s1bert25hz-2kh-longer-epoch=68e-step=50232.ckpt"},
    "v3": {
        "sovits": "s2Gv3.pth",
        "gpt": "s1v3.ckpt",
        "vocoder": f"{_BIGVGAN}/bigvgan_generator.pt",
        "vocoder_config": f"{_BIGVGAN}/config.json",
    },
    **{
        version: {
            "sovits": f"gsv-{version[:2]}-pretrained/s2G{version}.pth",
            "gpt": "s1v3.ckpt",
            "vocoder": f"gsv-{version[:2]}-pretrained/vocoder.pth",
        }
        for version in ("v4", "v5dev", "v5turbo")
    },
}
_COMMON = {
    "hubert": HubFile(*_MODELS, "chinese-hubert-base/pytorch_model.bin"),
    "hubert_config": HubFile(*_MODELS, "chinese-hubert-base/config.json"),
    "bert": HubFile(*_MODELS, "chinese-roberta-wwm-ext-large/pytorch_model.bin"),
    "bert_config": HubFile(*_MODELS, "chinese-roberta-wwm-ext-large/config.json"),
    "bert_tokenizer": HubFile(*_MODELS, "chinese-roberta-wwm-ext-large/tokenizer.json"),
    "tagger": HubFile(*_HELPERS, "nltk_data.zip"),
    "g2pw": HubFile(*_HELPERS, "G2PWModel.zip"),
}

FILES = {
    version: {role: HubFile(*_MODELS, path) for role, path in own.items()} | _COMMON for version, own in _OWN.items()
}
del FILES["v1"]["g2pw"]  # it learnt Mandarin as pypinyin reads it
LANGUAGES = dict.fromkeys(FILES, ("en", "zh", "ja", "ko", "yue")) | {"v1": ("en", "zh", "ja")}
_SIZES = {
    "v2ProPlus": Size(1902, 800),
    "v2Pro": Size(1864, 780),
    "v2": Size(1700, 700),
    "v1": Size(1111, 540, is_estimate=True),
    "v3": Size(2813, 1160, is_estimate=True),
    "v4": Size(2421, 1060),
    "v5dev": Size(2419, 1060, is_estimate=True),
    "v5turbo": Size(2419, 1060),
}
ENTRIES = tuple(
    CatalogEntry(
        f"gpt-sovits-{version.lower()}",
        "gpt-sovits",
        LANGUAGES[version],
        "MIT",
        files,
        size=_SIZES[version],
        clones=True,
    )
    for version, files in FILES.items()
)
