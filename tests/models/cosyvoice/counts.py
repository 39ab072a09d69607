"""The work that `tests.benchmarks.counts` counts."""

import mlx.core as mx

from mlx_engines.models.cosyvoice.tokens import SpeechRow
from mlx_engines.networks.s3.flow_stream import FlowStream
from mlx_engines.networks.s3.hift_stream import HiftStream
from tests.benchmarks.counts.hollow import zeros
from tests.benchmarks.counts.subjects import SENTENCE, TOKENS, Subject, frames_of

VARIANT = "3"
UNNEEDED = ["mlx_engines.models.cosyvoice.generate.load"]
KERNELS = {"step": 377, "flow_step": 469, "chunk": 326}


def subject(network, engine, rate):
    config, vocoder = network.config, network.vocoder
    options, bands, sound = config.defaults, config.mel.num_mels, HiftStream(vocoder, mx.random.key(0))

    def decode(span, carry):
        sound.carry = carry
        return sound.push(frames_of(span, bands, network.flow.speaker_proj.dtype))

    def new_row(seed):
        inputs, recent = network.lm.embed_prompt([1] * TOKENS, None, None), zeros((1, config.repeats.window), mx.int32)
        return SpeechRow(limit=100, key=mx.random.key(seed), options=options, least=0, inputs=inputs, recent=recent)

    def solve():
        """The voice's prompt is solved once, so it is left out, and with it the attention to its keys."""
        speaker, tokens = zeros((1, network.flow.speaker_proj.input_dims)), [0] * SENTENCE * config.token_rate
        stream = FlowStream(network.flow, tokens, zeros((1, 0, bands)), speaker, chunk=config.flow_chunk, steps=10)
        return stream.solve(final=True)

    return Subject(rate / vocoder.hop, decode, engine.decoding, new_row, config.token_rate, solve, options.steps)
