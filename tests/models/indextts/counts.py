"""The work that `tests.benchmarks.counts` counts."""

import mlx.core as mx

from tests.benchmarks.counts.hollow import zeros
from tests.benchmarks.counts.subjects import PROMPT, SENTENCE, TOKENS, Subject, frames_of

VARIANT = "2.5"
KERNELS = {"step": 360, "flow_step": 328, "chunk": 781}


def subject(network, engine, rate):
    acoustics, options = network.acoustics, engine.options({})
    vocoder, frame_rate = acoustics.vocoder, rate / acoustics.vocoder.hop
    voice = {
        "mel": zeros((1, round(PROMPT * frame_rate), vocoder.input_dims)),
        "features": zeros((1, PROMPT * 50, 1024)),
        "style": zeros((1, 192)),
    }

    def decode(span, carry):
        return acoustics.vocode(frames_of(span, vocoder.input_dims, acoustics.vocoder_dtype), carry, voice)

    def new_row(seed):
        speaker = zeros((1, 1, network.gpt.codes.dims))
        prompt = network.gpt.embed_prompt(speaker, speaker, [2] * TOKENS, 0)
        return engine.decoding.new_row(prompt, options, 100, mx.random.key(seed), lambda: False)

    def solve():
        content = acoustics.flow.content(zeros((1, SENTENCE * engine.version.code_rate), mx.int32), None, voice, 1)
        return acoustics.flow.solve(content, voice, mx.random.key(0), options.steps, options.guidance)

    return Subject(frame_rate, decode, engine.decoding, new_row, engine.version.code_rate, solve, options.steps)
