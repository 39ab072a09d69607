import numpy as np
import pytest

from mlx_engines import CheckpointError
from mlx_engines.converters.tensors import Checkpoint, LazyTensor
from mlx_engines.converters.weight_norm import take_weight

SPELLINGS = [("weight_g", "weight_v"), ("parametrizations.weight.original0", "parametrizations.weight.original1")]


def checkpoint(tensors):
    arrays = {f"conv.{name}": np.array(value, "f") for name, value in tensors.items()}
    return Checkpoint("it", {name: LazyTensor(array.shape, array.copy) for name, array in arrays.items()})


@pytest.mark.parametrize(("length", "direction"), SPELLINGS)
def test_each_slice_gets_its_own_length(length, direction):
    source = checkpoint({length: [[[10]], [[-26]]], direction: [[[3, 4]], [[5, 12]]]})
    np.testing.assert_allclose(take_weight(source, "conv", 2, 1, None), [[[6, 8]], [[-10, -24]]])
    source.check_all_used()


def test_another_axis():
    source = checkpoint({"weight_g": [[[10, 26]]], "weight_v": [[[3, 5]], [[4, 12]]]})
    np.testing.assert_allclose(take_weight(source, "conv", 2, 1, 2, axis=2), [[[6, 10]], [[8, 24]]])


def test_a_plain_weight_is_taken_as_it_is():
    assert take_weight(checkpoint({"weight": [[3, 4]]}), "conv", 1, 2).tolist() == [[3, 4]]


@pytest.mark.parametrize(
    ("tensors", "cause"),
    [
        ({"weight_v": [[3, 4]]}, "weight_g is missing"),
        ({"weight_g": [[1, 1]], "weight_v": [[3, 4]]}, "weight_g has the shape"),
        ({"weight_g": [[1]], "weight_v": [[0, 0]]}, "slice of zeros"),
    ],
)
def test_what_cannot_be_folded_is_refused(tensors, cause):
    with pytest.raises(CheckpointError, match=cause):
        take_weight(checkpoint(tensors), "conv", 1, 2)
