"""`python -m tests.benchmarks.coreml_errors BUNDLE`: each export's size and error against MLX, from an fp32 bundle.

Piper's vocoder decodes a sentence's latents. Magpie's stages take seeded ids and codes. Off macOS the packages are
run by the evaluator.
"""

import argparse
import tempfile
from pathlib import Path

from mlx_engines.runtime import blas

blas.preload()

import numpy as np  # noqa: E402

import mlx_engines  # noqa: E402
from tests.models.magpie import coreml_checks  # noqa: E402
from tests.models.piper.coreml_checks import SENTENCE, through_package, vocoder_call  # noqa: E402
from tests.support.packages import snr  # noqa: E402

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("bundle")
parser.add_argument("--quantize", nargs="+", default=["fp32", "fp16", "int8", "int4"])
parser.add_argument("--compute", nargs="+", default=[], metavar="COMPONENT=PRECISION")
parser.add_argument("--steps", type=int, default=8, help="of Magpie's decoder")
arguments = parser.parse_args()

tts = mlx_engines.load(arguments.bundle, quantize="fp32")
network, sizes = tts._model.network, {"steps": arguments.steps, "frames": 12}
if tts.engine.name == "piper":
    latents, audio = vocoder_call(tts, SENTENCE)
    expected = {"vocoder": {"audio": audio}}
else:
    expected = coreml_checks.stage_outputs(network, network.config.generation, **sizes)

for quantize in arguments.quantize:
    with tempfile.TemporaryDirectory() as scratch:
        compute = dict(pair.split("=") for pair in arguments.compute)
        report = mlx_engines.export_coreml(arguments.bundle, output=scratch, quantize=quantize, compute=compute)
        print(f"{quantize}: {report.size / 1e6:.1f} MB;", *(f"{p.name} {p.size / 1e6:.1f}" for p in report.packages))
        if tts.engine.name == "piper":
            found = {"vocoder": {"audio": through_package(Path(scratch), latents)}}
        else:
            found = coreml_checks.in_coreml(Path(scratch), network.config.generation, **sizes)
    for component, outputs in expected.items():
        for name, wanted in outputs.items():
            got = found[component][name]
            line = f"  {component} {name}: largest error {np.abs(got - wanted).max():.1e}, {snr(got, wanted):.1f} dB"
            same = f", same top code {np.mean(got.argmax(-1) == wanted.argmax(-1)):.0%}" if name == "logits" else ""
            print(line + same, flush=True)
