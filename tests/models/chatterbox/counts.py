"""The work that `tests.benchmarks.counts` counts."""

import mlx.core as mx

from tests.benchmarks.counts.hollow import zeros
from tests.benchmarks.counts.subjects import PROMPT, SENTENCE, Subject, job

VARIANT = "english"


def subject(network, engine, rate):
    vocoder, options = network.vocoder, network.config.defaults
    frame_rate = rate // vocoder.hop
    frames, bands = (PROMPT + SENTENCE) * frame_rate, network.built_in.flow_mel.shape[2]
    dtype = network.flow.speaker_proj.dtype
    mel, conditions = zeros((1, frames, bands), dtype), zeros((1, frames, 3 * bands), dtype)
    spectrum = zeros(vocoder.spectrum(zeros((1, frames * vocoder.hop))).shape, dtype)
    return Subject(
        frame_rate,
        lambda span, carry: vocoder(mel, spectrum, span, carry),
        engine.decoding,
        lambda seed: engine.decoding.new_row(job(seed), network.built_in, options, 100, mx.random.key(seed)),
        frame_rate / 2,
        lambda: network.flow.solve(conditions, options.steps, [mx.random.key(0)]),
        options.steps,
    )
