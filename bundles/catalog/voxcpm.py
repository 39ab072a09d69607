"""VoxCPM 0.5B, 1.5 and 2."""

from mlx_engines.bundles.catalog.entry import CatalogEntry, Size
from mlx_engines.bundles.download import HubFile

# By role, the names that a model's files may have. Upstream takes the first that exists.
FILES = {
    "model": ("model.safetensors", "pytorch_model.bin"),
    "vae": ("audiovae.safetensors", "audiovae.pth"),
    "config": ("config.json",),
    "tokenizer": ("tokenizer.json",),
}
LORA_FILES = ("lora_weights.safetensors", "lora_weights.ckpt")
LORA_CONFIG = "lora_config.json"
LANGUAGES = {
    1: ("en", "zh"),
    2: tuple("en zh ar da de el es fi fr he hi id it ja km ko lo ms my nl no pl pt ru sv sw th tl tr vi yue".split()),  # noqa: SIM905
}


def _entry(name: str, version: int, repo: str, revision: str, size: Size, model: str) -> CatalogEntry:
    paths = {"model": model, "vae": "audiovae.pth", "config": "config.json", "tokenizer": "tokenizer.json"}
    files = {role: HubFile(f"openbmb/{repo}", revision, path) for role, path in paths.items()}
    return CatalogEntry(name, "voxcpm", LANGUAGES[version], "Apache-2.0", files, size=size, clones=True)


_SAFE, _PICKLED = FILES["model"]
ENTRIES = (
    _entry("voxcpm2", 2, "VoxCPM2", "32279effe8c19989596f05d353d1447f51d9e915", Size(4961, 2384), _SAFE),
    _entry("voxcpm1.5", 1, "VoxCPM1.5", "8cdc403854cda0e3af12252d27da038fda5982ac", Size(1953, 888), _SAFE),
    _entry("voxcpm-0.5b", 1, "VoxCPM-0.5B", "b2e656f7524303fdaf84591c75bbb87203d7c98d", Size(1610, 728), _PICKLED),
)
