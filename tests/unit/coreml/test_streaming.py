"""Decoders of each kind that `audio_decoder` takes, against the same decoder run over a whole utterance."""

import mlx.core as mx
import numpy as np
import pytest

from mlx_engines.nn.attention import fused_attention, join_heads, split_heads
from mlx_engines.nn.export import streaming
from mlx_engines.nn.export.declare import Port
from mlx_engines.nn.streaming import Carry
from mlx_engines.runtime.coreml import AudioStream
from tests.support.packages import decoded, export, predicting
from tests.support.parity import assert_same_audio
from tests.support.values import kernel, normal

FRAMES = 4


def w(*shape):
    return mx.array(kernel(str(shape), shape))


def conv(carry, name, x, outputs, left, right):
    return mx.conv1d(carry.window(name, x, left, right), w(outputs, left + right + 1, x.shape[2])) + 0.3


def windowed_attention(carry, x):
    """A causal codec: attention over three frames with RoPE, then a convolution and Snake."""
    past, length = 2, x.shape[1]
    seen = carry.window("keys", mx.fast.rms_norm(x, w(8), 1e-5), past, 0)
    exists = carry.window("exists", mx.ones((1, length, 1)), past, 0)[0, :, 0] > 0
    turned = mx.fast.rope(split_heads(seen, 2), 4, traditional=False, base=100, scale=1, offset=0)
    distance = mx.arange(past, past + length)[:, None] - mx.arange(past + length)
    mask = (distance >= 0) & (distance <= past) & exists
    x = x + join_heads(fused_attention(turned[:, :, past:], turned, split_heads(seen, 2), 4**-0.5, mask))
    y = conv(carry, "out", mx.fast.layer_norm(x, None, None, 1e-5), 6, 3, 0)
    return (y + mx.square(mx.sin(y))).flatten(1)


def spectral(carry, x):
    """Looks ahead further than a chunk, then overlaps and adds an inverse transform as a convolution."""
    y = x
    for index in range(3):
        if y.shape[1] or index == 0 or carry.final:
            y = carry.window(f"pre.{index}", y, 2, 2)
            y = mx.conv1d(y, w(8, 5, 8)) + 0.3 if y.shape[1] > 4 else y[:, :0]
    x = mx.repeat(mx.add(*carry.align("skip", x, y)), 3, axis=1)
    size, phase = mx.exp(mx.minimum(x[..., :4], 1)), mx.sin(x[..., 4:])
    bins = carry.window("frames", mx.concatenate([size * mx.cos(phase), size * mx.sin(phase)], axis=-1), 1, 1)
    return mx.conv1d(bins, w(2, 3, 8)).flatten(1) if bins.shape[1] > 2 else mx.zeros((1, 0))


def declare(decode):
    return streaming.audio_decoder("decoder", decode, {"x": Port((1, FRAMES, 8))})


def whole(decode, x):
    return np.array(decode(Carry(final=True), mx.array(x)))[0]


@pytest.fixture(scope="module", params=[windowed_attention, spectral])
def exported(request, tmp_path_factory):
    return request.param, export([declare(request.param)], tmp_path_factory.mktemp("decoder"))


def test_every_length_is_exact_at_both_ends(exported):
    decode, packages = exported
    for length in range(1, 4 * FRAMES + 2):
        x = normal("x", (1, length, 8))
        assert_same_audio(decoded(packages, "decoder", {"x": x}), whole(decode, x))


def test_frames_may_come_in_any_pieces(exported):
    decode, packages = exported
    x, stream = normal("x", (1, 23, 8)), AudioStream(packages, "decoder")
    with predicting():
        pieces = [stream.feed(x=piece) for piece in np.split(x, [0, 1, 1, 10, 12], axis=1)]
        assert sum(map(len, pieces)) > 0
        pieces.append(stream.finish())
    assert_same_audio(np.concatenate(pieces), whole(decode, x))


def test_only_a_decoder_that_looks_ahead_takes_a_count():
    causal, ahead = declare(windowed_attention), declare(spectral)
    assert (list(causal.inputs), causal.facts["hop"], causal.facts["delay"]) == (["x"], 6, 0)
    # Six frames of six samples, and one position of two.
    assert (list(ahead.inputs), ahead.facts["hop"], ahead.facts["delay"]) == (["x", "count"], 6, 38)


def test_without_the_masks_the_ends_are_wrong(tmp_path, monkeypatch):
    monkeypatch.setattr(streaming._Steady, "window", Carry.window)
    x = normal("x", (1, 20, 8))
    error = np.abs(decoded(export([declare(spectral)], tmp_path), "decoder", {"x": x}) - whole(spectral, x))
    assert min(error[:6].max(), error[-6:].max()) > 0.01
    assert error[54:66].max() < 1e-4


def test_a_decoder_that_never_settles_is_refused():
    def growing(carry, x):
        carry.held["all"] = mx.concatenate([carry.held.get("all", x[:, :0]), x], axis=1)
        return x.flatten(1)

    with pytest.raises(ValueError, match="settle"):
        declare(growing)
