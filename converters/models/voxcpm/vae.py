"""The audio VAE."""

from typing import Any

import numpy as np

from mlx_engines.converters.conversion import Conversion, Tier
from mlx_engines.converters.copier import TensorCopier
from mlx_engines.converters.models.voxcpm.settings import Settings
from mlx_engines.converters.networks.codec import DILATIONS
from mlx_engines.converters.tensors import Checkpoint


def convert_vae(vae: Checkpoint, out: Conversion, settings: Settings, channels: int, rate: int) -> dict[str, Any]:
    """`rate` is the decoder's. Returns the configs of both halves."""
    own = settings.audio_vae_config
    _encoder(TensorCopier(vae, out, Tier.WIDE), own.encoder_rates, channels)
    _decoder(TensorCopier(vae, out, Tier.WAVEFORM), own.decoder_rates, channels, rate)
    vae.discard(r"encoder\.fc_logvar\..*")
    vae.check_all_used()
    # Version 1 pads an odd stride by one too many, and was trained so.
    paddings = [stride + stride % 2 if settings.version == 1 else stride for stride in own.encoder_rates]
    return {
        "vae_encoder": {
            "sample_rate": own.sample_rate,
            "strides": own.encoder_rates,
            "paddings": paddings,
            "dilations": DILATIONS,
        },
        "vae_decoder": {"stages": [{"stride": stride, "dilations": [DILATIONS]} for stride in own.decoder_rates]},
    }


def _encoder(copier: TensorCopier, strides: list[int], channels: int) -> None:
    width = copier.conv("encoder.block.0", "vae_encoder.conv", 1, None, 7)
    for index, stride in enumerate(strides):
        old, new = f"encoder.block.{index + 1}.block", f"vae_encoder.stages.{index}"
        _residual_units(copier, old, 0, f"{new}.block", width)
        _snake(copier, f"{old}.3", f"{new}.activation", width)
        width = copier.conv(f"{old}.4", f"{new}.down", width, None, 2 * stride)
    copier.conv("encoder.fc_mu", "vae_encoder.mean", width, channels, 3)


def _decoder(copier: TensorCopier, strides: list[int], channels: int, rate: int) -> None:
    source, new = copier.source, "vae_decoder.generator"
    copier.conv("decoder.model.0", "vae_decoder.conv", 1, channels, 7)
    width = copier.conv("decoder.model.1", f"{new}.pre", channels, None, 1)
    bounds = source.take("decoder.sr_bin_boundaries", None) if "decoder.sr_bin_boundaries" in source else None
    for index, stride in enumerate(strides):
        old, stage = f"decoder.model.{index + 2}.block", f"{new}.stages.{index}"
        if bounds is not None:  # of the rates that it can be told to aim at, upstream only ever asks for this one
            for theirs, ours in (("scale_embed", "scale"), ("bias_embed", "shift")):
                table = source.take(f"decoder.sr_cond_model.{index + 2}.{theirs}.weight", len(bounds) + 1, width)
                copier.out.add(f"{stage}.activation.{ours}", table[np.searchsorted(bounds, rate)])
        _snake(copier, f"{old}.0", f"{stage}.activation", width)
        width = copier.conv_transpose(f"{old}.1", f"{stage}.up", width, None, 2 * stride)
        _residual_units(copier, old, 2, f"{stage}.blocks.0", width)
    _snake(copier, f"decoder.model.{len(strides) + 2}", f"{new}.activation", width)
    copier.conv(f"decoder.model.{len(strides) + 3}", f"{new}.post", width, 1, 7)


def _residual_units(copier: TensorCopier, old: str, first: int, new: str, width: int) -> None:
    """Each has a depthwise convolution and a pointwise one."""
    for index in range(len(DILATIONS)):
        unit = f"{old}.{first + index}.block"
        for step, (inputs, kernel_size) in enumerate(((1, 7), (width, 1))):
            _snake(copier, f"{unit}.{2 * step}", f"{new}.{index}.{step}.activation", width)
            copier.conv(f"{unit}.{2 * step + 1}", f"{new}.{index}.{step}.conv", inputs, width, kernel_size)


def _snake(copier: TensorCopier, old: str, new: str, width: int) -> None:
    copier.out.add(f"{new}.alpha", copier.source.take(f"{old}.alpha", 1, width, 1).reshape(width))
