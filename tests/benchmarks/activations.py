"""Each rewritten function against MLX's own: `python -m tests.benchmarks.activations [--compiled]`. Processor time."""

import sys
import time

from mlx_engines.runtime import blas


def main():
    blas.preload()
    import mlx.core as mx

    from mlx_engines.nn.activations import gelu, mish, silu, snake
    from mlx_engines.nn.attention import fused_attention
    from mlx_engines.nn.cpu.activations import by_polynomial
    from mlx_engines.nn.cpu.attention import blockwise_attention

    def seconds(function, inputs):
        started = time.process_time()
        mx.eval(function(*inputs))
        return time.process_time() - started

    signal, heads, alpha = mx.random.normal((1, 4096, 128)), mx.random.normal((1, 2, 1500, 64)), mx.ones(128)
    trials = {
        name: (each, by_polynomial(each), [signal]) for name, each in {"GELU": gelu, "SiLU": silu, "Mish": mish}.items()
    }
    trials["Snake"] = snake, by_polynomial(snake), [signal, alpha, alpha]
    trials["attention"] = fused_attention, blockwise_attention, [heads, heads, heads, 64**-0.5, None]
    if "--compiled" in sys.argv:
        trials["GELU, compiled too"] = gelu, mx.compile(by_polynomial(gelu)), [signal]
    for name, (plain, ours, x) in trials.items():
        before, after = map(min, zip(*((seconds(plain, x), seconds(ours, x)) for _ in range(5)), strict=True))
        print(f"{name}: {1000 * after:.1f} ms, {after / before:.2f} times MLX's own")


if __name__ == "__main__":
    main()
