"""The work that `tests.benchmarks.counts` counts. A round of unmasking counts as a step of a flow."""

import mlx.core as mx

from mlx_engines.models.omnivoice.config import Options
from mlx_engines.models.omnivoice.unmasking import unmask
from tests.benchmarks.counts.hollow import zeros
from tests.benchmarks.counts.subjects import PROMPT, SENTENCE, TOKENS, Subject, frames_of

VARIANT = "omnivoice"
UNNEEDED = ["mlx_engines.models.omnivoice.generate.load"]
KERNELS = {"flow_step": 551, "chunk": 239}


def subject(network, engine, rate):
    config, options = network.config, Options()
    prompt = network.embed_prompt((1,) * TOKENS, zeros((1, PROMPT * config.frame_rate, config.codebooks), mx.int32))
    return Subject(
        config.frame_rate,
        lambda span, carry: network.codec(frames_of(span, config.codebooks, mx.int32), carry),
        solve=lambda: unmask(network, prompt, SENTENCE * config.frame_rate, options, mx.random.key(0)),
        flow_steps=options.steps,
    )
