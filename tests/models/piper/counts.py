"""The work that `tests.benchmarks.counts` counts."""

from tests.benchmarks.counts.subjects import Subject, frames_of

VARIANT = "medium"


def subject(network, engine, rate):
    generator, dtype = network.vocoder.generator, network.flow.dtype
    return Subject(
        rate / generator.hop,
        lambda span, carry: network.vocoder(network.flow(frames_of(span, generator.input_dims, dtype), carry), carry),
    )
