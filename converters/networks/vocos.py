"""Vocos, in its form that takes mel frames, and its backbone."""

from mlx_engines.converters.conversion import Conversion, Tier
from mlx_engines.converters.copier import TensorCopier
from mlx_engines.converters.networks.codec import convert_convnext
from mlx_engines.converters.tensors import Checkpoint


def convert_vocos(source: Checkpoint, out: Conversion, new: str, bands: int, n_fft: int) -> None:
    source.discard(r"feature_extractor\..*|head\.istft\.window")
    waveform = TensorCopier(source, out, Tier.WAVEFORM)
    convert_vocos_backbone(waveform, "backbone", "head.out", new, bands, n_fft + 2)


def convert_vocos_backbone(copier: TensorCopier, old: str, head: str, new: str, inputs: int, outputs: int) -> None:
    """The blocks take the copier's tier. The ends stay wide: half of a vocoder's outputs are phases, in radians."""
    wide = copier.at(Tier.WIDE)
    width = wide.conv(f"{old}.embed", f"{new}.embed", inputs, None)
    wide.layer_norm(f"{old}.norm", f"{new}.norm", width)
    for index in copier.source.layers(f"{old}.convnext"):
        convert_convnext(copier, f"{old}.convnext.{index}", f"{new}.blocks.{index}", width, conv="dwconv")
    wide.layer_norm(f"{old}.final_layer_norm", f"{new}.final_norm", width)
    wide.linear(head, f"{new}.head", width, outputs)
