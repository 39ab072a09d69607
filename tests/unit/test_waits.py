import mlx.core as mx
import numpy as np
import pytest

from tests.support.waits import counting_waits, waits_per_frame

READS = [
    int,
    float,
    bool,
    lambda x: mx.eval(x),
    lambda x: x.item(),
    lambda x: x.tolist(),
    lambda x: np.array(x),
    lambda x: np.asarray(x),
]


@pytest.mark.parametrize("read", READS)
def test_each_way_to_read_a_new_array_waits(read):
    assert waits_per_frame(lambda frames: [read(mx.array(1) + frame) for frame in range(frames)]) == 1


def test_a_wait_settles_what_was_queued_up_to_then():
    earlier, one, other, later = (mx.array(1) + number for number in range(4))
    with counting_waits() as waits:
        for arrays in ([earlier], [one, other], [later]):
            mx.async_eval(arrays)
        assert waits.count == 0
        assert (int(one), int(other), int(earlier), waits.count) == (2, 3, 1, 1)
        assert (int(later), waits.count) == (4, 2)
        assert (int(later + 1), waits.count) == (5, 3)
        mx.synchronize()
        assert waits.count == 4
