"""The work that `tests.benchmarks.counts` counts."""

from tests.benchmarks.counts.subjects import of_codec

VARIANT = "0.6b-customvoice"


def subject(network, engine, rate):
    codebooks = network.talker.code_predictor.codebooks
    return of_codec(network.codec, codebooks, rate / network.codec.vocoder.hop, engine.decoding, engine)
