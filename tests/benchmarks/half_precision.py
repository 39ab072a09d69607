"""What half-precision activations would cost in accuracy: `python -m tests.benchmarks.half_precision`.

What enters and leaves each product, convolution and norm is rounded; weights and sums stay float32, so a GPU would do
no better. Whisper is the trained whisper-tiny, and the others are small twins. Tokens are forced.
"""

import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path
from unittest import mock

import numpy as np

import mlx_engines
from mlx_engines.runtime import blas


@contextmanager
def rounding(dtype):
    from mlx_engines.nn.conv import Conv1d, ConvTranspose1d, StridedConv1d
    from mlx_engines.nn.linear import Linear
    from mlx_engines.nn.norm import LayerNorm

    def rounded(call):
        return lambda self, x, *rest: call(self, x.astype(dtype).astype(x.dtype), *rest).astype(dtype).astype(x.dtype)

    with ExitStack() as undo:
        for layer in (Linear, LayerNorm, Conv1d, ConvTranspose1d, StridedConv1d):
            undo.enter_context(mock.patch.object(layer, "__call__", rounded(layer.__call__)))
        yield


def outputs(folder):
    """By name, a function that computes logits or audio."""
    import mlx.core as mx

    from mlx_engines.nn.streaming import Carry
    from tests.models.gpt_sovits import twin as gpt_sovits
    from tests.models.gpt_sovits.comparison import Ours
    from tests.models.magpie import twin as magpie
    from tests.models.magpie.cases import codec_codes
    from tests.models.magpie.checks import of_case, teacher_forced
    from tests.models.whisper.test_parity import EXPECTED, encode, forced_logits
    from tests.support.parity import committed

    whisper = mlx_engines.load_recognizer("whisper-tiny", quantize="fp32")._model.network
    yield "Whisper logits", lambda: forced_logits(whisper.decoder, encode(whisper), EXPECTED["tokens.0"])

    mlx_engines.convert("magpie", magpie.write(folder), output=folder / "one", quantize="fp32")
    tts, expected = mlx_engines.load(folder / "one"), committed("magpie-v2602")
    yield "Magpie logits", lambda: teacher_forced(tts, "guidance and prior", expected)["local"]
    yield "Magpie audio", lambda: tts._model.network.decode(mx.array(codec_codes()), Carry())

    mlx_engines.convert(
        "gpt-sovits", gpt_sovits.write(folder / "twin", "v2Pro"), output=folder / "two", quantize="fp32"
    )
    ours = Ours(mlx_engines.load(folder / "two"), of_case(committed("gpt_sovits"), "v2Pro"))
    yield "GPT-SoVITS logits", lambda: ours.logits()[:, :-1]  # a twin's likeliest token is always the end
    yield "GPT-SoVITS audio", ours.vocoder


def main():
    blas.preload()
    import mlx.core as mx

    with tempfile.TemporaryDirectory() as folder:
        for name, compute in outputs(Path(folder)):
            exact = np.array(compute())
            for dtype in (mx.float16, mx.bfloat16):
                with rounding(dtype):
                    rough = np.array(compute())
                error = np.abs(rough - exact).max() / max(1, np.abs(exact).max())
                flips = rough.argmax(axis=-1) != exact.argmax(axis=-1)
                ratio = 20 * np.log10(exact.std() / (rough - exact).std())
                effect = f"{flips.sum()} of {flips.size} choices change" if "logits" in name else f"SNR {ratio:.0f} dB"
                print(f"{name}, {dtype}: error {error:.1e}, {effect}", flush=True)


if __name__ == "__main__":
    main()
