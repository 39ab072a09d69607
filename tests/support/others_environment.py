"""The environment of the Qwen3-TTS, Fish Speech, GPT-SoVITS, CosyVoice and F5-TTS references.

Mizuoto is GPL and its Fish add-on is non-commercial: they are only ever run, in this environment.
"""

from tests.support.environments import Environment

OTHERS = Environment(
    "others",
    [
        """numpy safetensors pyyaml soxr pydantic regex tiktoken transformers==4.57.3 accelerate==1.12.0 librosa
        soundfile sox onnxruntime einops x_transformers pypinyin""".split(),  # noqa: SIM905
        # Their own requirements would bring web interfaces and training stacks.
        ["--no-deps", "mizuoto==0.2.16", "mizuoto-fishspeech==0.2.3", "qwen-tts==0.1.1", "torchaudio==2.11.1"],
        ["onnx", "torchdiffeq", "pydub", "rjieba", "matplotlib", "inflect"],
        ["--no-deps", "f5-tts==1.1.22", "vocos==0.1.0"],
        ["--no-deps", "s3tokenizer==0.3.0"],
    ],
    {"HF_HUB_OFFLINE": "1"},
    # These link to CUDA's torch and fail to load; resampling and filter banks work without them.
    unwanted=["torchaudio/lib/*.so"],
)

if __name__ == "__main__":
    print(OTHERS.python())
