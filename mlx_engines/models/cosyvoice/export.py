"""What CosyVoice exports to CoreML: its vocoder."""

from mlx import nn

from mlx_engines.networks.s3.hift_export import hift_components
from mlx_engines.nn.export.declare import Component


def components(cosyvoice: nn.Module) -> list[Component]:
    return hift_components(cosyvoice.vocoder)
