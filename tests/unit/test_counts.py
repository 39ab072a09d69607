"""Limits on what decides speed on a GPU, at the released shapes. `tests.benchmarks.counts` prints the figures."""

import functools
from dataclasses import replace

import mlx.core as mx
import pytest

from tests.benchmarks.counts import engines, estimate
from tests.benchmarks.counts.hollow import HollowBundle, folded, unfolded, zeros
from tests.benchmarks.counts.meter import Meter
from tests.benchmarks.counts.subjects import ENGINES, declared

count = functools.cache(engines.count)

# Kernels in release 7e40eda.
STEPS = {"magpie": 610, "qwen3-tts": 2048, "fish": 1441, "chatterbox": 474, "gpt-sovits": 490}
CHUNKS = {"piper": 515, "magpie": 932, "qwen3-tts": 458, "fish": 457, "chatterbox": 674, "gpt-sovits": 1106}
LATER = [engine for engine in ENGINES if engine not in CHUNKS]


def cost_of(function, *weights):
    meter, x = Meter([zeros((1,)), *weights]), zeros((1, 4, 64))
    with meter.as_on_metal():
        earlier = mx.exp(x)
        return meter.cost([earlier], lambda: [function(earlier, *weights)])


def attend(width):
    return lambda x: mx.fast.scaled_dot_product_attention(*[x.reshape(1, 1, -1, width)] * 3, scale=2)


@pytest.mark.parametrize(
    ("function", "primitives"),
    [
        (lambda x: x[:, 1:].swapaxes(1, 2)[None], {}),
        (lambda x: mx.concatenate([x, -x, x]), {"Concatenate": 3, "Negative": 1}),
        (mx.compile(lambda x: mx.sin(x) * x + 1), {"Compiled": 1}),
        (lambda x: mx.fast.rms_norm(x, None, 1e-5), {"RMSNorm": 1}),
        (attend(64), {"Attention": 1}),
        (attend(32), {"Multiply": 1, "Matmul": 2, "Softmax": 1}),
    ],
)
def test_the_meter_counts_kernels_as_metal_launches_them(function, primitives):
    with mx.stream(mx.cpu):
        assert cost_of(function).primitives == primitives


def test_the_meter_counts_a_weight_each_time_that_it_is_read():
    cost = cost_of(lambda x, weight: x @ weight.T @ weight + weight[mx.array([0])], zeros((8, 64)))
    assert (cost.weight_bytes, cost.flops) == (2 * 8 * 64 * 4, 2 * 2 * 4 * 8 * 64)


def test_folding_the_shapes_loses_nothing():
    tensors = HollowBundle.of("chatterbox").manifest.tensors
    assert unfolded(folded(tensors)) == tensors
    assert len(folded(tensors)) < len(tensors) / 2


@pytest.mark.parametrize("engine", STEPS)
def test_kernels_in_a_step(engine):
    # Chatterbox misses the others' 0.85: its 30 layers of 13 kernels are 0.82 by themselves.
    assert count(engine).step.kernels <= (0.87 if engine == "chatterbox" else 0.85) * STEPS[engine]


@pytest.mark.parametrize("engine", STEPS)
def test_four_rows_with_the_same_settings_share_most_kernels(engine):
    assert count(engine).batched_step.kernels <= 1.25 * count(engine).step.kernels


@pytest.mark.parametrize("engine", STEPS)
def test_no_attention_in_a_step_misses_the_fused_kernel(engine):
    assert count(engine).step.unfused_attentions == 0


def test_kernels_in_a_flow_step():
    assert count("chatterbox").flow_step.kernels <= 0.85 * 1116


@pytest.mark.parametrize("engine", CHUNKS)
def test_kernels_in_a_decoder_chunk(engine):
    assert count(engine).chunk.kernels <= 0.75 * CHUNKS[engine]


@pytest.mark.parametrize("engine", STEPS)
def test_four_rows_share_each_read_of_the_weights(engine):
    assert 0.25 <= count(engine).batched_share <= 0.3


@pytest.mark.parametrize("engine", CHUNKS)
def test_every_engine_is_estimated_to_keep_up_with_its_audio(engine):
    assert 0 < estimate.real_time_factor(count(engine)) < 1


@pytest.mark.parametrize("engine", LATER)
def test_a_later_engine_gains_no_kernels(engine):
    counts = count(engine)
    costs = {name: cost for name in ("step", "flow_step", "chunk") if (cost := getattr(counts, name))}
    for name, cost in costs.items():
        assert cost.kernels <= declared(engine).KERNELS[name], name
        assert name == "chunk" or cost.unfused_attentions == 0, name


def test_four_rows_share_a_step_of_cosyvoice():
    counts = count("cosyvoice")
    assert round(counts.batched_share, 2) == 0.25
    assert counts.batched_step.kernels <= 1.25 * counts.step.kernels
    assert 0 < estimate.real_time_factor(counts) < 1


def test_f5_tts_is_estimated_to_keep_up_with_its_audio_at_seven_steps_but_not_at_its_default():
    """At 32 it misses what the other engines meet: each step is 1.4 TFLOP of the model's own products."""
    counts = count("f5-tts")
    few = replace(counts, subject=replace(counts.subject, flow_steps=7))
    assert estimate.real_time_factor(few) < 1 < estimate.real_time_factor(counts) < 2.4


@pytest.mark.parametrize("engine", ENGINES)
def test_an_fp16_bundle_takes_little_more_memory_than_disk(engine):
    counts = count(engine, "fp16")
    assert counts.memory <= 1.15 * counts.disk


def test_fish_in_int8_leaves_its_encoder_on_disk_until_it_clones():
    assert count("fish").memory - count("fish").deferred <= 5.9e9
