"""chatterbox-tts as the reference: its environment, the cases that both sides run, and the runner."""

from tests.support.environments import Environment

CHATTERBOX = Environment(
    "chatterbox",
    [
        """numpy<2 setuptools<81 librosa==0.11.0 transformers==5.2.0 diffusers==0.29.0 conformer==0.3.2
        safetensors==0.5.3 resemble-perth==1.0.1 omegaconf pyloudnorm einops onnx""".split(),  # noqa: SIM905
        ["--no-deps", "chatterbox-tts==0.1.7", "s3tokenizer==0.3.0", "torchaudio==2.11.1"],
        ["pykakasi==2.3.0"],
    ],
    {"HF_HUB_OFFLINE": "1"},
    unwanted=["torchaudio/lib/*.so"],
)
