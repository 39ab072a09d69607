import numpy as np
import pytest

from mlx_engines import CheckpointError
from mlx_engines.converters.conversion import Tier
from mlx_engines.converters.copier import TensorCopier
from mlx_engines.converters.networks.vits import copy_odd_conv
from mlx_engines.converters.tensors import Checkpoint, LazyTensor
from tests.support.values import normal


class Written(dict):
    """Keeps what a `Conversion` would encode."""

    def __init__(self):
        self.tiers = {}

    def add(self, name, array, tier=Tier.BULK):
        self[name] = array
        self.tiers[name] = tier


def copier_of(shapes):
    """Returns a copier from random tensors of these shapes, the tensors, and what it has written."""
    arrays = {name: normal(name, shape, 0.3, 2.0 * name.endswith("running_var")) for name, shape in shapes.items()}
    source = Checkpoint("it", {name: LazyTensor(array.shape, array.copy) for name, array in arrays.items()})
    written = Written()
    return TensorCopier(source, written), arrays, written


@pytest.mark.parametrize(
    ("method", "kernel_size", "shape", "layout"),
    [
        ("linear", (), (5, 3), "oi->oi"),
        ("pointwise_conv", (), (5, 3, 1), "oik->oi"),
        ("conv", (7,), (5, 3, 7), "oik->oki"),
        ("conv", ((7, 2),), (5, 3, 7, 2), "oihw->ohwi"),
        ("conv_transpose", (7,), (3, 5, 7), "iok->oki"),
    ],
)
def test_every_layer_takes_inputs_then_outputs_and_is_stored_channels_last(method, kernel_size, shape, layout):
    copier, arrays, written = copier_of({"old.weight": shape, "old.bias": (5,)})
    copy = getattr(copier, method)
    assert copy("old", "new", 3, 5, *kernel_size) == copy("old", "new", 3, None, *kernel_size) == 5
    np.testing.assert_array_equal(written["new.weight"], np.einsum(layout, arrays["old.weight"]), strict=True)
    np.testing.assert_array_equal(written["new.bias"], arrays["old.bias"])
    with pytest.raises(CheckpointError, match=r"old\.weight has the shape"):
        copy("old", "new", 5, 3, *kernel_size)


def test_a_bias_is_neither_assumed_nor_dropped():
    copier, _, written = copier_of({"bare.weight": (5, 3), "biased.weight": (5, 3), "biased.bias": (5,)})
    with pytest.raises(CheckpointError, match=r"bare\.bias is missing"):
        copier.linear("bare", "first", 3, 5)
    copier.linear("biased", "second", 3, 5, bias=False)
    assert "second.bias" not in written
    with pytest.raises(CheckpointError, match=r"does not know: biased\.bias"):
        copier.source.check_all_used()


def test_fused_projections_keep_their_order_and_a_missing_bias_is_zeros():
    shapes = {"q.weight": (4, 3), "q.bias": (4,), "k.weight": (2, 3), "v.weight": (2, 3), "v.bias": (2,)}
    copier, arrays, written = copier_of(shapes)
    assert copier.fused_linear(["q", "k", "v"], "qkv", 3, [4, 2, 2], bias=[True, False, True]) == 8
    x = normal("x", (3,), 1.0)
    apart = [arrays[f"{name}.weight"] @ x + arrays.get(f"{name}.bias", 0) for name in "qkv"]
    np.testing.assert_allclose(written["qkv.weight"] @ x + written["qkv.bias"], np.concatenate(apart), atol=1e-6)
    copier.fused_linear(["k", "v"], "kv", 3, 2, bias=False)
    assert "kv.bias" not in written
    with pytest.raises(CheckpointError, match=r"k\.weight has the shape \[2, 3\] instead of \[4, 3\]"):
        copier.fused_linear(["q", "k"], "qk", 3, 4)


def test_a_folded_batch_norm_computes_what_both_layers_did():
    statistics = {f"norm.{name}": (5,) for name in ("weight", "bias", "running_mean", "running_var")}
    copier, arrays, written = copier_of({"conv.weight": (5, 3, 1, 1), "conv.bias": (5,), **statistics})
    assert copier.conv_batch_norm("conv", "norm", "new", 3, None, (1, 1), as_linear=True) == 5
    x = normal("x", (3,), 1.0)
    hidden = arrays["conv.weight"][:, :, 0, 0] @ x + arrays["conv.bias"]
    normalised = (hidden - arrays["norm.running_mean"]) / np.sqrt(arrays["norm.running_var"] + 1e-5)
    expected = normalised * arrays["norm.weight"] + arrays["norm.bias"]
    np.testing.assert_allclose(written["new.weight"] @ x + written["new.bias"], expected, atol=1e-6)


@pytest.mark.parametrize(("scale", "shift"), [("weight", "bias"), ("gamma", "beta")])
def test_a_norm_has_either_spelling_and_its_missing_half_is_named_in_it(scale, shift):
    copier, arrays, written = copier_of({f"old.{scale}": (3,), f"old.{shift}": (3,), f"half.{shift}": (3,)})
    copier.layer_norm("old", "new", 3)
    np.testing.assert_array_equal(written["new.weight"], arrays[f"old.{scale}"])
    np.testing.assert_array_equal(written["new.bias"], arrays[f"old.{shift}"])
    with pytest.raises(CheckpointError, match=rf"half\.{scale} is missing"):
        copier.layer_norm("half", "new", 3)


def test_another_tier_leaves_the_first_copier_as_it_was():
    copier, _, written = copier_of({"old.weight": (5, 3)})
    assert copier.at(Tier.WIDE).embedding("old", "wide", 5, None) == 3
    copier.embedding("old", "bulk", None, 3)
    assert written.tiers == {"wide.weight": Tier.WIDE, "bulk.weight": Tier.BULK}


@pytest.mark.parametrize("weight", [{"old.weight": (5, 3, 4)}, {"old.weight_g": (5, 1, 1), "old.weight_v": (5, 3, 4)}])
def test_vits_refuses_an_even_kernel(weight):
    with pytest.raises(CheckpointError, match="old has an even kernel"):
        copy_odd_conv(copier_of(weight)[0], "old", "new", 3, 5)
