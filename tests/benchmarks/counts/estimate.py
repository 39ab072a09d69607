"""An estimate of the real-time factor on an M4 Pro. It is no measurement, and may be optimistic by a factor of two.

    time = weight bytes / (0.91 × 273 GB/s) + 3.3 µs × kernels + FLOPs / 4 TFLOP/s + 1 µs × graph nodes

The first two rates are fitted to mlx-lm's published benchmarks. The other two, for convolutions and for the host, are
assumed. A token step has no FLOPs term, since it waits for memory. Prompts, text encoders, the watermark and
reads of the KV cache are left out.
"""

from tests.benchmarks.counts.subjects import SENTENCE

_BYTES_PER_SECOND = 0.91 * 273e9
_KERNEL_SECONDS = 3.3e-6
_FLOPS_PER_SECOND = 4e12
_NODE_SECONDS = 1e-6


def per_second(counts, measure):
    """`measure(cost)` summed over the work for one second of streamed audio."""
    subject = counts.subject
    work = [
        (counts.chunk, subject.frame_rate / counts.chunk_frames),
        (counts.step, subject.step_rate),
        (counts.flow_step, subject.flow_steps / SENTENCE),
    ]
    return sum(measure(cost) * rate for cost, rate in work if cost)


def real_time_factor(counts):
    def seconds(cost):
        arithmetic = 0 if cost is counts.step else cost.flops / _FLOPS_PER_SECOND
        launches = cost.kernels * _KERNEL_SECONDS + cost.nodes * _NODE_SECONDS
        return cost.weight_bytes / _BYTES_PER_SECOND + launches + arithmetic

    return per_second(counts, seconds)
