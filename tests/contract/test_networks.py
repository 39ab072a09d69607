"""Every engine's network is made of `mlx.nn.Module`s that can be trained, narrowed and run on Metal."""

import mlx_engines
from tests.contract import layer_checks
from tests.contract.cases import all_cases, for_each, with_networks
from tests.contract.test_batching import jobs_of, speak
from tests.support.compute import computing_with
from tests.support.graphs import plain_loops

pytestmark = for_each(with_networks(all_cases()))


def test_the_parameters_are_the_bundle(case, tts):
    layer_checks.check_parameters(tts._model)


def test_a_gradient_step_lowers_a_loss_and_float16_stays_float16(case, bundle_of):
    with computing_with(packed=False, compiled=False, cpu_tuned=False):
        tts = mlx_engines.load(bundle_of(case))
    network = tts._model.network
    calls = layer_checks.calls_of(network, lambda: speak(tts, jobs_of(case, tts)[:2]))
    layer_checks.check_gradient_step(network, calls)
    layer_checks.check_float16(network, calls)


def test_float16_stays_float16_on_each_path(case, path, bundle_of):
    tts = mlx_engines.load(bundle_of(case))
    with plain_loops():  # what a layer is given inside a trace cannot be used outside it
        calls = layer_checks.calls_of(tts._model.network, lambda: speak(tts, jobs_of(case, tts)[:1]))
    layer_checks.check_float16(tts._model.network, calls)


def test_metal_refuses_nothing(case, bundle_of):
    with computing_with(packed=True, compiled=False, cpu_tuned=False):
        tts = mlx_engines.load(bundle_of(case))
    tts._model.read_all()  # reading a file is no graph that can be traced
    layer_checks.check_metal_refuses_nothing(lambda: speak(tts, jobs_of(case, tts)))
