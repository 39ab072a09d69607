import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from mlx_engines.audio.jitter import JitterBuffer

RATE = 1000  # a sample is a millisecond


def ones(count):
    return np.ones(count, np.float32)


def delay_of_a_chunk(buffer):
    """Push one chunk, play to its last sample, and say how long it was held."""
    buffer.push(ones(10))
    waited = 0
    while not buffer.pull(1)[0]:
        waited += 1
        assert waited < RATE
    assert buffer.pull(9).all()
    return waited


def test_a_short_utterance_plays_while_the_producer_is_quiet():
    assert delay_of_a_chunk(JitterBuffer(RATE)) == 80


def test_nothing_waits_once_the_stream_has_ended():
    buffer = JitterBuffer(RATE)
    buffer.push(ones(3))
    buffer.end()
    assert not buffer.drained
    assert buffer.pull(5).tolist() == [1, 1, 1, 0, 0]
    assert buffer.drained


def test_the_margin_doubles_after_each_underrun_and_resets_after_a_pause():
    buffer, delays = JitterBuffer(RATE), []
    for gap in 0, 5, 5, 5, 5, 1500:
        buffer.pull(gap)
        delays.append(delay_of_a_chunk(buffer))
    assert delays == [80, 160, 320, 640, 640, 80]


def test_a_chunk_just_in_time_is_no_underrun():
    buffer = JitterBuffer(RATE)
    delay_of_a_chunk(buffer)
    assert delay_of_a_chunk(buffer) == 0


def test_read_ahead_is_bounded():
    buffer = JitterBuffer(RATE)
    buffer.push(ones(9999))
    assert not buffer.full
    buffer.push(ones(1))
    assert buffer.full
    assert buffer.pull(1).all()
    assert not buffer.full


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(1, 500), st.integers(-500, 80)), min_size=1, max_size=20))
def test_no_gap_when_every_chunk_is_at_most_one_margin_late(schedule):
    buffer, played, now, produced = JitterBuffer(RATE), [], 0, 0
    for length, lateness in schedule:
        arrival = max(now, produced + lateness) if produced else 0
        played.append(buffer.pull(arrival - now))
        buffer.push(np.arange(produced + 1, produced + length + 1, dtype=np.float32))
        now, produced = arrival, produced + length
    played.append(buffer.pull(produced + 80))
    assert np.trim_zeros(np.concatenate(played)).tolist() == list(range(1, produced + 1))


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 300), st.integers(0, 1500)), max_size=20))
def test_every_sample_plays_once_and_in_order_however_late(schedule):
    buffer, played, produced = JitterBuffer(RATE), [], 0
    for length, wait in schedule:
        buffer.push(np.arange(produced + 1, produced + length + 1, dtype=np.float32))
        produced += length
        played.extend(buffer.pull(wait))
    played.extend(buffer.pull(produced + 640))
    assert [sample for sample in played if sample] == list(range(1, produced + 1))
