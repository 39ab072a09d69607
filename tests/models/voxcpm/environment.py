"""The environment of upstream's `voxcpm` package."""

from tests.support.environments import Environment

VOXCPM = Environment(
    "voxcpm",
    [
        ["numpy", "safetensors", "pydantic", "transformers==4.57.3", "librosa", "soundfile", "einops", "tqdm"],
        # Its own requirements would bring a web interface, a denoiser and a training stack.
        ["--no-deps", "voxcpm==2.0.3", "torchaudio==2.11.1"],
    ],
    {"HF_HUB_OFFLINE": "1", "TQDM_DISABLE": "1"},
    # These link to CUDA's torch and fail to load; resampling works without them.
    unwanted=["torchaudio/lib/*.so"],
)
