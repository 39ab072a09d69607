"""BigVGAN under NVIDIA's tensor names, with or without projections of a speaker vector."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import msgspec
import numpy as np

from mlx_engines.converters.conversion import Conversion, Tier
from mlx_engines.converters.copier import TensorCopier
from mlx_engines.converters.tensors import Checkpoint
from mlx_engines.converters.weight_norm import weight_shape

_Positive = Annotated[int, msgspec.Meta(gt=0)]
_Sizes = Annotated[list[_Positive], msgspec.Meta(min_length=1)]


@dataclass(frozen=True)
class _Settings:
    upsample_rates: _Sizes
    resblock_kernel_sizes: _Sizes
    resblock_dilation_sizes: list[_Sizes]
    resblock: Literal["1", "2"]
    activation: Literal["snake", "snakebeta"]
    snake_logscale: bool = False
    use_tanh_at_final: bool = True
    use_bias_at_final: bool = True


def convert_bigvgan(
    source: Checkpoint, out: Conversion, config: Mapping[str, Any], new: str, inputs: int, speaker_width: int = 0
) -> dict[str, Any]:
    """`config` is NVIDIA's own. Returns ours."""
    try:
        settings = msgspec.convert(config, _Settings)
    except msgspec.ValidationError as error:
        raise source.error(f"its config is not BigVGAN's ({error!s:.100})") from error
    sizes, dilations = settings.resblock_kernel_sizes, settings.resblock_dilation_sizes
    if len(sizes) != len(dilations) or not all(size % 2 for size in sizes):
        raise source.error("its config must give each residual block an odd kernel size and a list of dilations")
    copier = TensorCopier(source, out, Tier.WAVEFORM)
    wide = copier.at(Tier.WIDE)
    lists = ("convs1", "convs2") if settings.resblock == "1" else ("convs",)

    def snake(old: str, ours: str, width: int) -> None:
        for name in ("alpha", "beta") if settings.activation == "snakebeta" else ("alpha",):
            values = source.take(f"{old}.act.{name}", width)
            out.add(f"{ours}.activation.{name}", np.exp(values) if settings.snake_logscale else values)

    def residual_block(old: str, ours: str, width: int, kernel_size: int, units: int) -> None:
        for unit in range(units):
            for step, name in enumerate(lists):
                snake(f"{old}.activations.{unit * len(lists) + step}", f"{ours}.{unit}.{step}", width)
                copier.conv(f"{old}.{name}.{unit}", f"{ours}.{unit}.{step}.conv", width, width, kernel_size)

    width = wide.conv("conv_pre", f"{new}.pre", inputs, None, 7)
    if speaker_width:
        wide.pointwise_conv("cond_layer", f"{new}.speaker.0", speaker_width, width)
    for index, stride in enumerate(settings.upsample_rates):
        old, stage = f"ups.{index}.0", f"{new}.stages.{index}"
        overhang = weight_shape(source, old, width, None, None)[2] - stride
        if overhang < 0 or overhang % 2:
            raise source.error(f"{old} has a kernel that does not fit its stride")
        width = copier.conv_transpose(old, f"{stage}.up", width, None)
        if speaker_width and source.indices("conds"):
            wide.pointwise_conv(f"conds.{index}", f"{new}.speaker.{index + 1}", speaker_width, width)
        for block, (size, own) in enumerate(zip(sizes, dilations, strict=True)):
            residual_block(f"resblocks.{index * len(sizes) + block}", f"{stage}.blocks.{block}", width, size, len(own))
    snake("activation_post", new, width)
    wide.conv("conv_post", f"{new}.post", width, 1, 7, bias=settings.use_bias_at_final)
    source.discard(r".*\.(upsample|downsample\.lowpass)\.filter")  # constants, which `nn.alias_free` computes
    blocks = [[[dilation, 1][: len(lists)] for dilation in own] for own in dilations]
    stages = [{"stride": stride, "dilations": blocks} for stride in settings.upsample_rates]
    return {"stages": stages, "ends_in_tanh": settings.use_tanh_at_final}
