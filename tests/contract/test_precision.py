"""Half precision is no further from float32 than INT8 is, and each layer gets the dtype of its weights."""

import mlx.core as mx
import pytest

import mlx_engines
from mlx_engines.nn.conv import Conv1d, ConvTranspose1d
from mlx_engines.nn.linear import Linear
from tests.contract import layer_checks
from tests.contract.cases import all_cases, first_cases, for_each, with_networks
from tests.support import precision
from tests.support.compute import on_path, without_compiling
from tests.support.layers import floats


@pytest.fixture(autouse=True)
def on_the_gpus_path():
    with on_path("gpu"), without_compiling():
        yield


@for_each(with_networks(all_cases()))
def test_an_fp16_bundle_runs_in_half_precision_and_is_no_further_from_float32_than_int8(case, bundle_of):
    wide, int8, half = (mlx_engines.load(bundle_of(case, own), packed=False) for own in ("fp32", "int8", "fp16"))
    assert (wide.dtype, int8.dtype, half.dtype) == ("float32", "float32", case.spec.half_dtype)
    exact = precision.run(wide, case.texts[0], case.options)
    coarse, found = (precision.run(tts, case.texts[0], case.options, like=exact) for tts in (int8, half))
    assert found.samples.dtype == "float32"
    if case.tokens_in_a_step:
        assert 1e-4 < precision.logit_error(found, exact) <= precision.logit_error(coarse, exact)
    errors = [precision.mel_error(own, exact, wide.sample_rate) for own in (found, coarse)]
    assert errors[0] <= errors[1]


@pytest.mark.parametrize(("quantize", "dtype"), [("fp16", "float16"), ("int8", "bfloat16")])
@for_each(with_networks(all_cases()))
def test_nothing_widens_the_activations_on_the_way(case, bundle_of, quantize, dtype):
    tts = mlx_engines.load(bundle_of(case, quantize), dtype=dtype, packed=False)
    calls = layer_checks.calls_of(tts._model.network, lambda: tts.synthesize(case.texts[0], **case.options))
    products = [call for call in calls if isinstance(call.layer, Linear | Conv1d | ConvTranspose1d)]
    given = [(call.layer, floats(call.arguments[0])[0].dtype) for call in products]
    # The bias has the part's own dtype, whereas a kernel may be widened for each call.
    assert [layer for layer, own in given if layer.bias is not None and layer.bias.dtype != own] == []
    assert [layer for layer, own in given if layer.weight.dtype not in (own, mx.float16)] == []
    assert sum(own != mx.float32 for _, own in given) > 5


@for_each(first_cases())
def test_a_dtype_is_taken_by_any_of_its_names_and_refused_where_it_cannot_apply(case, bundle_of):
    def load(dtype):
        return mlx_engines.load(case.engine, model=bundle_of(case), dtype=dtype)

    with pytest.raises(mlx_engines.InputError, match="float32, float16 or bfloat16, not 'int8'"):
        load("int8")
    if case.spec.runs_packages:
        with pytest.raises(mlx_engines.InputError, match="cannot honour dtype"):
            load("float16")
    else:
        assert [load(name).dtype for name in ("FP16", mx.bfloat16)] == ["float16", "bfloat16"]
