"""The work that `tests.benchmarks.counts` counts. A step makes a whole patch, with all the steps of its flow."""

from tests.benchmarks.counts.hollow import zeros
from tests.benchmarks.counts.subjects import Subject, job

VARIANT = "2"
KERNELS = {"step": 1999, "chunk": 212}


def subject(network, engine, rate):
    size, channels = network.patch_shape
    patch_rate = rate / network.patch_samples
    return Subject(
        patch_rate,
        lambda span, carry: network.vae_decoder(zeros((1, size * (span.stop - span.start), channels)), carry),
        engine.decoding,
        lambda seed: engine.new_row(job(seed)),
        patch_rate,
    )
