"""Vocos, in its form that takes mel frames."""

from mlx_engines.converters.conversion import Conversion, Tier
from mlx_engines.converters.copier import TensorCopier
from mlx_engines.converters.networks.codec import convert_convnext
from mlx_engines.converters.tensors import Checkpoint


def convert_vocos(source: Checkpoint, out: Conversion, new: str, bands: int, n_fft: int) -> None:
    source.discard(r"feature_extractor\..*|head\.istft\.window")
    waveform = TensorCopier(source, out, Tier.WAVEFORM)
    wide = waveform.at(Tier.WIDE)
    width = wide.conv("backbone.embed", f"{new}.embed", bands, None)
    wide.layer_norm("backbone.norm", f"{new}.norm", width)
    for index in source.layers("backbone.convnext"):
        convert_convnext(waveform, f"backbone.convnext.{index}", f"{new}.blocks.{index}", width, conv="dwconv")
    wide.layer_norm("backbone.final_layer_norm", f"{new}.final_norm", width)
    wide.linear("head.out", f"{new}.head", width, n_fft + 2)  # half of its outputs are phases, in radians
