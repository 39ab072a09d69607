"""The parts that causal codecs share, from upstream's names to the networks'."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from mlx_engines.converters.copier import TensorCopier
from mlx_engines.converters.networks.decoder import TRANSFORMERS_NAMES, convert_llama

DILATIONS = ((1, 1), (3, 1), (9, 1))  # of the two convolutions in each of DAC's residual units
_KERNEL_SIZE = 7

# Writes upstream's Snake, of that many channels, as `alpha` and perhaps `beta` under a new name.
ConvertSnake = Callable[[str, str, int], None]
# Upstream's names, inside a residual unit, of its first Snake and convolution and then of its second.
UnitNames = Sequence[tuple[str, str]]


def convert_convnext(copier: TensorCopier, old: str, new: str, width: int, conv: str = "dwconv.conv") -> None:
    copier.conv(f"{old}.{conv}", f"{new}.conv", 1, width)
    copier.layer_norm(f"{old}.norm", f"{new}.norm", width)
    copier.feed_forward(f"{old}.pwconv1", f"{old}.pwconv2", new, width)
    copier.tensor(f"{old}.gamma", f"{new}.scale", width)


def convert_residual_units(
    copier: TensorCopier, olds: Sequence[str], new: str, width: int, unit: UnitNames, snake: ConvertSnake
) -> None:
    """Writes DAC's residual units as one HiFi-GAN residual block, whose dilations are `DILATIONS`."""
    for index, old in enumerate(olds):
        for step, ((activation, conv), kernel_size) in enumerate(zip(unit, (_KERNEL_SIZE, 1), strict=True)):
            snake(f"{old}.{activation}", f"{new}.{index}.{step}.activation", width)
            copier.conv(f"{old}.{conv}.conv", f"{new}.{index}.{step}.conv", width, width, kernel_size)


def convert_vocoder(
    copier: TensorCopier,
    upsample: str,
    decoder: str,
    new: str,
    width: int,
    *,
    factors: Sequence[int],
    strides: Sequence[int],
    unit: UnitNames,
    snake: ConvertSnake,
) -> dict[str, Any]:
    """Writes the lists `upsample` and `decoder` as a causal vocoder, and returns its config."""
    for index, factor in enumerate(factors):
        copier.conv_transpose(f"{upsample}.{index}.0.conv", f"{new}.upsamplers.{index}.up", width, width, factor)
        convert_convnext(copier, f"{upsample}.{index}.1", f"{new}.upsamplers.{index}.block", width)
    width = copier.conv(f"{decoder}.0.conv", f"{new}.generator.pre", width, None)
    for index, stride in enumerate(strides):
        old, stage = f"{decoder}.{index + 1}.block", f"{new}.generator.stages.{index}"
        snake(f"{old}.0", f"{stage}.activation", width)
        width = copier.conv_transpose(f"{old}.1.conv", f"{stage}.up", width, None, 2 * stride)
        units = [f"{old}.{2 + number}" for number in range(len(DILATIONS))]
        convert_residual_units(copier, units, f"{stage}.blocks.0", width, unit, snake)
    snake(f"{decoder}.{len(strides) + 1}", f"{new}.generator.activation", width)
    copier.conv(f"{decoder}.{len(strides) + 2}.conv", f"{new}.generator.post", width, 1)
    stages = [{"stride": stride, "dilations": [DILATIONS]} for stride in strides]
    return {"upsamplers": list(factors), "stages": stages}


def convert_window_transformer(
    copier: TensorCopier,
    old: str,
    new: str,
    *,
    window: int,
    scales: tuple[str, str],
    names: Mapping[str, Sequence[str]] = TRANSFORMERS_NAMES,
    **llama: Any,
) -> dict[str, Any]:
    """Llama layers with `scales`, the attention's and the feed-forward's. `llama` goes to `convert_llama`."""
    layers = f"{old}.layers"
    config = convert_llama(
        copier.source, copier.out, layers, f"{old}.norm", new, names=names, tier=copier.tier, **llama
    )
    for index in copier.source.indices(layers):
        for theirs, ours in zip(scales, ("attention_scale", "mlp_scale"), strict=True):
            copier.tensor(f"{layers}.{index}.{theirs}", f"{new}.layers.{index}.{ours}", config["width"])
    return config | {"window": window}
