"""The work that `tests.benchmarks.counts` counts."""

from tests.benchmarks.counts.subjects import of_codec

VARIANT = "v2602"


def subject(network, engine, rate):
    return of_codec(network.codec, network.slots, rate / network.codec.generator.hop, engine, engine)
