"""What merging an adapter costs: `python -m tests.benchmarks.lora_merging FOLDER PRECISION`, after `whisper_names`.

The adapter that it left in the folder is also scaled down, to stand for a gentler run. The loss is that of ten clips.
"""

import sys
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from mlx_engines.bundles.manifest import AFFINE_BITS, GROUP_SIZE, TensorEntry
from mlx_engines.converters.quantize import encode
from mlx_engines.runtime import blas


def main(folder, precision):
    blas.preload()
    import mlx.core as mx

    from tests.support.training import base_of, student_of

    def rounded(array, bits, random):
        stored, _ = encode("", array, TensorEntry(array.shape, bits), random)
        words, scales, biases = map(mx.array, stored.values())
        return mx.dequantize(words, scales.astype(mx.float32), biases.astype(mx.float32), GROUP_SIZE, AFFINE_BITS[bits])

    def loss_with(tensors):
        whole.assign(whole.values | {name: mx.array(tensor) for name, tensor in tensors.items()})
        return np.mean([float(whole.learner.loss(example, {})) for example in examples])

    paths = sorted((folder / "int8.training" / "examples").glob("*.safetensors"))[:10]
    examples = [{name: mx.array(array) for name, array in load_file(path).items()} for path in paths]
    whole, adapted = (student_of(base_of("whisper-tiny", quantize=precision, full=full)) for full in (True, False))
    adapter = load_file(folder / "int8.adapter.safetensors")
    print(f"{precision} base: loss {loss_with({}):.3f}")
    for strength in (1, 0.05):
        adapted.assign({name: mx.array(array * strength**0.5) for name, array in adapter.items()})
        exact = {name: np.array(adapted.tensor(name)) for name in adapted.adapters}
        ways = {"nearest": (precision, None), "stochastic to int8": ("int8", np.random.default_rng(0))}
        losses = {way: loss_with({name: rounded(x, *how) for name, x in exact.items()}) for way, how in ways.items()}
        print(
            f"at {strength}: exact {loss_with(exact):.3f}", *(f"{way} {x:.3f}" for way, x in losses.items()), sep=", "
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
