"""What Chatterbox exports to CoreML: its vocoder."""

from mlx_engines.models.chatterbox.model import Chatterbox
from mlx_engines.networks.s3.hift_export import hift_components
from mlx_engines.nn.export.declare import Component


def components(chatterbox: Chatterbox) -> list[Component]:
    return hift_components(chatterbox.vocoder, " The audio has no watermark.")
