"""The work that `tests.benchmarks.counts` counts."""

import mlx.core as mx

from mlx_engines.models.f5_tts import sampling as f5_sampling
from mlx_engines.models.f5_tts.config import Options as F5Options
from tests.benchmarks.counts.hollow import zeros
from tests.benchmarks.counts.subjects import PROMPT, SENTENCE, TOKENS, Subject, frames_of

VARIANT = "v1-base"
UNNEEDED = ["mlx_engines.models.f5_tts.generate.load"]
KERNELS = {"flow_step": 448, "chunk": 134}


def subject(network, engine, rate):
    frame_rate, options = network.config.frame_rate, F5Options()
    mel = zeros((1, round((PROMPT + SENTENCE) * frame_rate), network.bands))
    return Subject(
        frame_rate,
        lambda span, carry: network.vocoder(frames_of(span, network.bands), carry),
        solve=lambda: f5_sampling.solve(network, mel, (1,) * TOKENS, options, mx.random.key(0)),
        flow_steps=options.steps,
    )
