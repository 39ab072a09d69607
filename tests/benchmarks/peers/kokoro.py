"""Kokoro's released weights against torch, onnxruntime and mlx-audio. All get the same phonemes.

`SENTENCE=short` is for mlx-audio on Linux, where its dilated and transposed convolutions miss the BLAS.
"""

import json
import os
import sys
from pathlib import Path

from tests.benchmarks.peers import side

PHONEMES = {
    "short": "ɹˈO ˈɔn.",
    "": "ðə fˈɛɹi lˈivz ðə hˈɑɹbəɹ ʤˈʌst ˈæftəɹ sˈʌnɹˌIz ænd ɹətˈɜɹnz bəfˈɔɹ ðə ʃˈɑps klˈOz.",
}[os.environ.get("SENTENCE", "")]


def sides(folder, data):
    from tests.benchmarks.peers import mlx_audio_side
    from tests.models.kokoro import environment

    export, reference = environment.released(), environment.KOKORO.python()
    checkpoint = environment.in_upstreams_layout(folder / "kokoro")
    _write_safetensors(checkpoint)
    peer = [mlx_audio_side.MLX_AUDIO.python(), "-m", __name__, "mlx_audio", checkpoint, mlx_audio_side.our_blas()]
    return {
        "ours": [sys.executable, "-m", __name__, "ours", export],
        "torch": [reference, "-m", __name__, "upstream", checkpoint],
        "onnxruntime": [reference, "-m", __name__, "onnxruntime", export],
        **({"mlx-audio": peer} if os.environ.get("SENTENCE") == "short" else {}),
    }


def _write_safetensors(checkpoint):
    """For mlx-audio."""
    from safetensors.numpy import save_file

    from mlx_engines.converters.formats.torch_file import read_torch, state_dict

    if not (path := checkpoint / "tensors.safetensors").exists():
        tensors = state_dict(read_torch(checkpoint / "kokoro-v1_0.pth"))
        save_file({name.replace(".module.", "."): tensor.read() for name, tensor in tensors.items()}, path)


def _style():
    import numpy as np

    from tests.models.kokoro.environment import RELEASED

    return np.fromfile(RELEASED / "voices/af_heart.bin", "<f4").reshape(-1, 1, 256)[len(PHONEMES) - 1]


def _serve(speak):
    def work(laps):
        with laps.stage("whole"):
            speak()

    side.serve(work)


def ours(export):
    import mlx_engines

    tts = mlx_engines.load(export, quantize="fp32")
    side.serve_ours(lambda: tts.synthesize(PHONEMES, prephonemized=True))


def upstream(checkpoint):
    import torch

    from tests.models.kokoro import reference

    model, style = reference.load(checkpoint), torch.tensor(_style())
    _serve(lambda: model(PHONEMES, style))


def onnxruntime(export):
    from tests.models.kokoro import reference_graph

    speak = reference_graph.speaker(export, int(os.environ["OMP_NUM_THREADS"]))
    _serve(lambda: speak(PHONEMES, "af_heart"))


def mlx_audio(checkpoint, blas):
    from tests.benchmarks.peers import mlx_audio_side

    mx = mlx_audio_side.start(blas)
    from mlx_audio.tts.models.kokoro import Model, ModelConfig

    settings = json.loads(Path(checkpoint, "config.json").read_text())
    model = Model(ModelConfig.from_dict(settings | {"dim_in": 64, "max_conv_dim": 512, "multispeaker": True}))
    model.load_weights(list(model.sanitize(mx.load(f"{checkpoint}/tensors.safetensors")).items()))
    mlx_audio_side.widen(model)
    style = mx.array(_style())
    _serve(lambda: mx.eval(model(PHONEMES, style)))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
