"""Every engine's CoreML packages compute what its MLX functions do."""

import numpy as np

from mlx_engines.loading.coreml.trace import trace
from tests.contract.cases import first_cases, for_each, with_networks
from tests.support.compute import on_path
from tests.support.packages import components_of, export, worst_error
from tests.support.values import normal


def inputs_of(component, call):
    """Any whole number is 1, which every table has a row for."""
    return {
        name: np.ones(port.shape) if port.dtype == "int32" else normal(f"{name} {call}", port.shape)
        for name, port in component.inputs.items()
    } | ({"count": [component.facts["frames"]]} if "count" in component.inputs else {})


@for_each(with_networks(first_cases()))
def test_the_audio_decoder_is_exported_alike_from_both_paths(case, bundle_of, tmp_path):
    decoders = {}
    for path in ("cpu", "gpu"):
        with on_path(path):
            (decoders[path],) = (own for own in components_of(bundle_of(case)).values() if "audio" in own.outputs)
    cpu, gpu = ([node.primitive for node in trace(own).nodes] for own in decoders.values())
    assert cpu == gpu
    decoder = decoders["gpu"]
    assert worst_error(export([decoder], tmp_path), decoder, [inputs_of(decoder, call) for call in range(2)]) <= 1e-4
