"""Fish Audio's S2 Pro."""

from mlx_engines.bundles.catalog.entry import CatalogEntry, Size
from mlx_engines.bundles.download import HubFile

_REPO, _REVISION = "fishaudio/s2-pro", "1de9996b6be38b745688de084d87a5633f714e4e"
_FILES = {
    "weights-1": "model-00001-of-00002.safetensors",
    "weights-2": "model-00002-of-00002.safetensors",
    "config": "config.json",
    "tokenizer": "tokenizer.json",
    "codec": "codec.pth",
}
# Those that Fish Audio lists, its first two tiers first. The model is never told which it is reading.
_TAGS = """en zh ja ko es pt ar ru fr de af am as az be bg bn bo br bs ca cs cy da el et eu fa fi fo gl gu he hi hr ht
hu hy id is it jv ka kk km kn la lt lv mi ml mn mr ms my ne nl nn no pa pl ps ro sa sd si sk sn sq sr sv sw ta te th tl
tr uk ur vi xsl yi yo"""
LANGUAGES = tuple(_TAGS.split())

ENTRIES = (
    CatalogEntry(
        "fish-s2-pro",
        "fish",
        LANGUAGES,
        "Fish Audio Research License (non-commercial): https://github.com/fishaudio/fish-speech/blob/main/LICENSE",
        {role: HubFile(_REPO, _REVISION, path) for role, path in _FILES.items()},
        restricted=True,
        size=Size(11_007, 4953),
        clones=True,
    ),
)
