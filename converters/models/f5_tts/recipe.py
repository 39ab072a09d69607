"""A checkpoint, its vocabulary and Vocos to one bundle."""

from collections.abc import Mapping
from pathlib import Path

from mlx_engines.bundles.catalog.f5_tts import COMMON
from mlx_engines.bundles.manifest import CONFIG_NAME
from mlx_engines.converters.conversion import Conversion, Description, Recipe, Tier
from mlx_engines.converters.copier import TensorCopier
from mlx_engines.converters.formats.torch_file import read_torch, state_dict
from mlx_engines.converters.models.f5_tts.files import TEXT_TABLE, locate, read_model
from mlx_engines.converters.models.f5_tts.settings import read_config, read_settings, section
from mlx_engines.converters.networks.dit import convert_backbone, convert_branches, convert_convnext_v2, convert_dit
from mlx_engines.converters.networks.vocos import convert_vocos
from mlx_engines.converters.tensors import Checkpoint
from mlx_engines.errors import CheckpointError, DownloadError
from mlx_engines.g2p.models.f5_tts import VOCABULARY_NAME

_RELEASED_TOKENS = 2545
_MAX_VOCABULARY_BYTES = 1 << 22
# Upstream's inference has these as constants, whatever a model's config says.
_SPECTRUM = {"sample_rate": 24_000, "n_fft": 1024, "hop_length": 256}


def _convert(files: Mapping[str, Path], out: Conversion) -> Description:
    source = Checkpoint(str(files["model"]), read_model(files["model"]))
    if TEXT_TABLE not in source:
        raise source.error("it is no F5-TTS or E2-TTS model, since it has no text embedding")
    source.discard(r"initted|step|mel_spec\..*")
    is_unet = bool(source.indices("transformer.layers"))
    configs = [path for role, path in files.items() if role.startswith("config-")]
    settings = read_settings(files["model"], source, configs, is_unet=is_unet)
    rows, text_width = source.shape(TEXT_TABLE, None, None)
    out.writer.add_json(VOCABULARY_NAME, {"tokens": _vocabulary(files, source, rows - 1)})
    vocoder = _read_vocoder(files)

    TensorCopier(source, out, Tier.SENSITIVE).tensor(TEXT_TABLE, "text.tokens.weight", rows, text_width)
    if source.indices("transformer.text_embed.text_blocks"):
        convert_convnext_v2(source, out, "transformer.text_embed.text_blocks", "text.blocks", text_width)
    backbone = "unet" if is_unet else "dit"
    bands = (_convert_unet if is_unet else convert_dit)(source, out, "transformer", backbone, text_width)
    source.check_all_used()
    convert_vocos(vocoder, out, "vocoder", bands, _SPECTRUM["n_fft"])
    vocoder.check_all_used()

    usage = {"masks_text_padding": settings.masks_text_padding, "rotates_all_heads": settings.rotates_all_heads}
    out.writer.add_json(CONFIG_NAME, _SPECTRUM | usage)
    variant = "e2-tts-base" if is_unet else "f5-tts-v1-base" if settings.rotates_all_heads else "f5-tts-base"
    discarded = (*source.discarded, *(f"vocoder/{name}" for name in vocoder.discarded))
    return Description(variant, _SPECTRUM["sample_rate"], ("none",), "none", settings.languages, discarded)


def _convert_unet(source: Checkpoint, out: Conversion, old: str, new: str, context: int) -> int:
    """E2's UNetT, each of whose layers is a list: skip projection, norm, attention, norm, MLP. Returns the bands."""
    # The skip projections replace the residual stream instead of adding to it.
    sensitive = TensorCopier(source, out, Tier.SENSITIVE)
    bands, width = convert_backbone(source, out, old, new, context)
    depth = len(source.layers(f"{old}.layers"))
    if depth % 2:
        raise source.error(f"it has {depth} layers, and a UNetT needs an even number")
    for index in range(depth):
        layer, block = f"{old}.layers.{index}", f"{new}.blocks.{index}"
        if index >= depth // 2:
            sensitive.linear(f"{layer}.0", f"{new}.skips.{index - depth // 2}", 2 * width, width, bias=False)
        sensitive.tensor(f"{layer}.1.g", f"{block}.attention_norm.weight", width)
        sensitive.tensor(f"{layer}.3.g", f"{block}.feed_norm.weight", width)
        convert_branches(source, out, f"{layer}.2", f"{layer}.4", block, width)
    sensitive.tensor(f"{old}.norm_out.g", f"{new}.norm.weight", width)
    return bands


def _vocabulary(files: Mapping[str, Path], source: Checkpoint, count: int) -> list[str]:
    """The `count` tokens that the model has, in the order of their ids."""
    way_out = "put the vocab.txt that it was trained with beside it"
    if "vocabulary" not in files and count != _RELEASED_TOKENS:
        raise source.error(f"it has {count} tokens of its own and no vocabulary; {way_out}")
    path = files.get("vocabulary") or _downloaded("vocabulary", files["model"].parent / "vocab.txt")
    if path.stat().st_size > _MAX_VOCABULARY_BYTES:
        raise source.error(f"{path} is too large for a vocabulary; {way_out}")
    try:
        # Only newlines end a line: `splitlines` would also take tokens such as U+2028 for them.
        lines = path.read_text("utf-8-sig").removesuffix("\n").split("\n")
    except UnicodeDecodeError as error:
        raise CheckpointError(f"{path} is not UTF-8 ({error.reason} at byte {error.start}); save it so") from error
    # Upstream sizes the embedding by the distinct lines, but numbers them all.
    if count != len(set(lines)) and (len(lines) < count or any(lines[count:])):
        raise source.error(f"it has {count} tokens, and {path} has {len(lines)} lines; {way_out}")
    return lines[:count]


def _read_vocoder(files: Mapping[str, Path]) -> Checkpoint:
    weights = files.get("vocoder") or _downloaded(
        "vocoder", files["model"].parent / "vocos-mel-24khz/pytorch_model.bin"
    )
    vocoder = Checkpoint(str(weights), state_dict(read_torch(weights)))
    if "vocoder_config" in files:
        config = read_config(files["vocoder_config"])
        # "same" is the head's default.
        stated = section(config, "feature_extractor", "init_args") | {"padding": "same"}
        stated |= section(config, "head", "init_args")
        for name, value in (_SPECTRUM | {"padding": "center"}).items():
            if stated.get(name, value) != value:
                raise vocoder.error(f"its config has {name} = {stated[name]!r:.40}, and F5-TTS needs {value!r}")
    return vocoder


def _downloaded(role: str, place: Path) -> Path:
    try:
        return COMMON[role].fetch()
    except DownloadError as error:
        raise DownloadError(f"{str(error).partition('; ')[0]}; put it at {place}") from error


RECIPE = Recipe(locate, _convert)
