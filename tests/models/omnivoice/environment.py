"""The environment of upstream's `omnivoice` package, whose codec is in transformers 5.3 and later."""

from tests.support.environments import Environment

OMNIVOICE = Environment(
    "omnivoice",
    [
        ["numpy", "transformers==5.3.0", "accelerate", "soundfile", "pydub"],
        ["--no-deps", "omnivoice==0.2.1", "torchaudio==2.11.1"],  # its own requirements bring a web interface
        ["soxr"],
    ],
    {"HF_HUB_OFFLINE": "1"},
    unwanted=["torchaudio/lib/*.so"],
)
