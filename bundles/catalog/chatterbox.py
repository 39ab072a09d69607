"""Chatterbox's three releases."""

from mlx_engines.bundles.catalog.entry import CatalogEntry, Size
from mlx_engines.bundles.download import HubFile
from mlx_engines.bundles.wheel_file import WheelFile

_MAIN = ("ResembleAI/chatterbox", "5bb1f6ee58e50c3b8d408bc82a6d3740c2db6e18")
_TURBO = ("ResembleAI/chatterbox-turbo", "749d1c1a46eb10492095d68fbcf55691ccf137cd")

WATERMARK = WheelFile(
    "https://files.pythonhosted.org/packages/77/cc/73226dd776f8e9c2975f64f4efc22988fb37e5b185ba5cccd6f2e7196954/"
    "resemble_perth-1.0.1-py3-none-any.whl",
    34_404_578,
    "65e9c37531b1a128a4a56226b75dece4521683cf3611b0b2a5ffe234f00c9342",
    "perth/perth_net/pretrained/implicit/perth_net_250000.pth.tar",
)
FILES = {
    "english": {
        "t3": "t3_cfg.safetensors",
        "s3gen": "s3gen.safetensors",
        "voice_encoder": "ve.safetensors",
        "voice": "conds.pt",
        "text_vocabulary": "tokenizer.json",
    },
    "multilingual": {
        "t3": "t3_mtl23ls_v2.safetensors",
        "s3gen": "s3gen.pt",
        "voice_encoder": "ve.pt",
        "voice": "conds.pt",
        "text_vocabulary": "grapheme_mtl_merged_expanded_v1.json",
        "text_cangjie": "Cangjie5_TC.json",
    },
    "turbo": {
        "t3": "t3_turbo_v1.safetensors",
        "s3gen": "s3gen_meanflow.safetensors",
        "voice_encoder": "ve.safetensors",
        "voice": "conds.pt",
        "text_vocabulary": "vocab.json",
        "text_merges": "merges.txt",
        "text_added": "added_tokens.json",
    },
}
LANGUAGES = {
    "english": ("en",),
    "multilingual": tuple("en ar da de el es fi fr he hi it ja ko ms nl no pl pt ru sv sw tr zh".split()),  # noqa: SIM905
    "turbo": ("en",),
}
_SIZES = {
    "english": Size(3226, 798),
    "multilingual": Size(3240, 801, is_estimate=True),
    "turbo": Size(3020, 746, is_estimate=True),
}


def _entry(variant: str) -> CatalogEntry:
    files = {role: HubFile(*(_TURBO if variant == "turbo" else _MAIN), name) for role, name in FILES[variant].items()}
    return CatalogEntry(
        f"chatterbox-{variant}",
        "chatterbox",
        LANGUAGES[variant],
        "MIT",
        {**files, "watermark": WATERMARK},
        size=_SIZES[variant],
        clones=True,
    )


ENTRIES = tuple(map(_entry, FILES))
