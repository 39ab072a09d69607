"""Chatterbox's releases."""

from mlx_engines.bundles.catalog.entry import CatalogEntry, Size
from mlx_engines.bundles.download import HubFile
from mlx_engines.bundles.wheel_file import WheelFile

_MAIN = ("ResembleAI/chatterbox", "5bb1f6ee58e50c3b8d408bc82a6d3740c2db6e18")
_TURBO = ("ResembleAI/chatterbox-turbo", "749d1c1a46eb10492095d68fbcf55691ccf137cd")
_NANO = ("ResembleAI/chatterbox-nano", "71ccd1d0081b430592cea481f4307e764e07bc64")

WATERMARK = WheelFile(
    "https://files.pythonhosted.org/packages/77/cc/73226dd776f8e9c2975f64f4efc22988fb37e5b185ba5cccd6f2e7196954/"
    "resemble_perth-1.0.1-py3-none-any.whl",
    34_404_578,
    "65e9c37531b1a128a4a56226b75dece4521683cf3611b0b2a5ffe234f00c9342",
    "perth/perth_net/pretrained/implicit/perth_net_250000.pth.tar",
)
_FAMILY_FILES = {
    "english": {
        "s3gen": "s3gen.safetensors",
        "voice_encoder": "ve.safetensors",
        "voice": "conds.pt",
        "text_vocabulary": "tokenizer.json",
    },
    "multilingual": {
        "s3gen": "s3gen.pt",
        "voice_encoder": "ve.pt",
        "voice": "conds.pt",
        "text_vocabulary": "grapheme_mtl_merged_expanded_v1.json",
        "text_cangjie": "Cangjie5_TC.json",
    },
    "turbo": {
        "s3gen": "s3gen_meanflow.safetensors",
        "voice_encoder": "ve.safetensors",
        "voice": "conds.pt",
        "text_vocabulary": "vocab.json",
        "text_merges": "merges.txt",
        "text_added": "added_tokens.json",
    },
}
# The releases of a family differ only in their T3.
FAMILIES = {
    "english": "english",
    "multilingual": "multilingual",
    "multilingual-v3": "multilingual",
    "turbo": "turbo",
    "nano": "turbo",
}
_T3 = {
    "english": "t3_cfg.safetensors",
    "multilingual": "t3_mtl23ls_v2.safetensors",
    "multilingual-v3": "t3_mtl23ls_v3.safetensors",
    "turbo": "t3_turbo_v1.safetensors",
    "nano": "t3_nano_v1.safetensors",
}
FILES = {variant: {"t3": _T3[variant], **_FAMILY_FILES[family]} for variant, family in FAMILIES.items()}
LANGUAGES = {
    "english": ("en",),
    "multilingual": tuple("en ar da de el es fi fr he hi it ja ko ms nl no pl pt ru sv sw tr zh".split()),  # noqa: SIM905
    "turbo": ("en",),
}
_SIZES = {
    "english": Size(3226, 798),
    "multilingual": Size(3240, 801, is_estimate=True),
    "multilingual-v3": Size(3243, 801),
    "turbo": Size(3020, 746, is_estimate=True),
    "nano": Size(1976, 485),
}


def _entry(variant: str) -> CatalogEntry:
    repository = {"turbo": _TURBO, "nano": _NANO}.get(variant, _MAIN)
    files = {role: HubFile(*repository, name) for role, name in FILES[variant].items()}
    return CatalogEntry(
        f"chatterbox-{variant}",
        "chatterbox",
        LANGUAGES[FAMILIES[variant]],
        "MIT",
        {**files, "watermark": WATERMARK},
        size=_SIZES[variant],
        clones=True,
    )


ENTRIES = tuple(map(_entry, FILES))
