"""What half precision costs, beside INT8: `python -m tests.benchmarks.half_precision [ENGINE ...] [--words]`.

Small twins are made to choose the tokens of their float32 run. With `--words`, Piper's default voice and whisper-base
are judged by word errors, on their released weights.
"""

import argparse
import tempfile
import warnings
from contextlib import ExitStack, contextmanager
from pathlib import Path
from unittest import mock

import mlx_engines
from mlx_engines.runtime import blas
from mlx_engines.tasks.scoring import score

FORMS = {"int8": ("int8", "float32"), "float16": ("fp16", "float16"), "bfloat16": ("fp16", "bfloat16")}


@contextmanager
def products_by_blas():
    """Half-precision products summed in float32 and rounded once, as MLX does, but a hundred times faster on a CPU."""
    import mlx.core as mx

    from mlx_engines.nn.cpu import convolutions

    def widened(original):
        def product(*operands, **named):
            arrays = [x for x in operands if isinstance(x, mx.array)]
            if any(x.dtype == mx.float32 for x in arrays):
                return original(*operands, **named)
            wide = (x.astype(mx.float32) if isinstance(x, mx.array) else x for x in operands)
            return original(*wide, **named).astype(arrays[0].dtype)

        return product

    products = [(mx.array, "__matmul__"), (mx.fast, "scaled_dot_product_attention")]
    products += [(mx, "addmm"), (mx, "conv1d"), (convolutions, "convolve"), (convolutions, "convolve_transposed")]
    with ExitStack() as undo:
        for owner, name in products:
            undo.enter_context(mock.patch.object(owner, name, widened(getattr(owner, name))))
        yield


def twins(engines):
    from tests.contract.cases import all_cases, with_networks
    from tests.support import precision
    from tests.support.compute import computing_with, on_path, without_compiling

    print("| Twin | " + " | ".join(FORMS) + " |\n" + "|---" * (1 + len(FORMS)) + "|")
    for case in with_networks(case for case in all_cases() if not engines or case.engine in engines):
        with tempfile.TemporaryDirectory() as folder, on_path("gpu"), computing_with(packed=False), without_compiling():
            twin = case.write_twin(Path(folder))
            for quantize in ("fp32", "fp16", "int8"):
                mlx_engines.convert(case.engine, twin, output=Path(folder, f"bundle-{quantize}"), quantize=quantize)
            wide, cells = mlx_engines.load(Path(folder, "bundle-fp32")), []
            exact = precision.run(wide, case.texts[0], case.options)
            for quantize, dtype in FORMS.values():
                tts = mlx_engines.load(Path(folder, f"bundle-{quantize}"), dtype=dtype)
                found = precision.run(tts, case.texts[0], case.options, like=exact)
                logits = f"{precision.logit_error(found, exact):.3f}; " if exact.logits else ""
                cells.append(f"{logits}{precision.mel_error(found, exact, tts.sample_rate):.3f} dB")
        print(f"| {case} | " + " | ".join(cells) + " |", flush=True)


def words():
    from tests.models.piper.cases import SENTENCES
    from tests.models.whisper.checks import end_to_end

    def spoken(quantize, dtype):
        tts = mlx_engines.load("piper", quantize=quantize, dtype=dtype)
        takes = (tts.synthesize(text, seed=seed, sample_rate=16_000) for seed, text in enumerate(SENTENCES))
        return end_to_end(*(piece for take in takes for piece in (take, 0.4)))

    def report(label, audio, quantize, dtype):
        heard = mlx_engines.transcribe(audio, model="whisper-base", language="en", quantize=quantize, dtype=dtype)
        found = score(" ".join(SENTENCES), heard.text, "en")
        print(f"{label}: {found.errors} errors in {found.length} words ({found.rate:.1%})", flush=True)

    exact = spoken("fp32", "float32")
    report("Both in float32", exact, "fp32", "float32")
    report("Piper in float16", spoken("fp16", "float16"), "fp32", "float32")
    report("Whisper in float16", exact, "fp16", "float16")


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks.half_precision")
    parser.add_argument("engines", nargs="*", metavar="ENGINE")
    parser.add_argument("--words", action="store_true")
    arguments = parser.parse_args()
    blas.preload()
    warnings.simplefilter("ignore", mlx_engines.SpeechWarning)
    if arguments.words:
        with products_by_blas():
            words()
    else:
        twins(arguments.engines)


if __name__ == "__main__":
    main()
