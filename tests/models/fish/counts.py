"""The work that `tests.benchmarks.counts` counts."""

from tests.benchmarks.counts.subjects import of_codec

VARIANT = "s2-pro"


def subject(network, engine, rate):
    return of_codec(network.codec, network.fast.codebooks, rate / network.codec.vocoder.hop, engine.decoding, engine)
