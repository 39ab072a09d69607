import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from mlx_engines import Audio
from mlx_engines.audio.pauses import cut_at_pauses


def hiss(seconds, rate):
    return np.random.default_rng(0).standard_normal(round(seconds * rate), "f")


@given(st.floats(0.1, 20), st.sampled_from([8000, 11_025, 22_050, 12_345]), st.sampled_from([2, 3, 4.5]))
def test_pieces_join_to_the_recording_and_keep_to_their_bounds(seconds, rate, limit):
    samples = hiss(seconds, rate)
    pieces = list(cut_at_pauses(Audio(samples, rate), limit))
    assert np.array_equal(np.concatenate([piece.samples for piece in pieces]), samples)
    assert all(piece.duration <= limit for piece in pieces)
    assert len(pieces) == 1 if len(samples) <= limit * rate else all(piece.duration >= limit / 3 for piece in pieces)


def test_a_pause_is_preferred_to_a_shorter_and_deeper_gap():
    samples = hiss(45, 8000)
    samples[15 * 8000 : 15 * 8000 + 640] = 0
    samples[22 * 8000 : 22 * 8000 + 2400] *= 0.05
    first, _ = cut_at_pauses(Audio(samples, 8000), 30)
    assert 22.05 < first.duration < 22.25
