"""Every default, limit and epsilon against mizuoto-fishspeech's."""

import math
from dataclasses import asdict
from unittest import mock

import mlx.core as mx
import pytest

from mlx_engines.generation.sampling import choose
from mlx_engines.models.fish import generate
from mlx_engines.models.fish.sampling import Sampler
from mlx_engines.networks.codecs.quantizer import Codebook
from mlx_engines.nn.activations import snake_gain
from tests.models.recorded_constants import epsilons
from tests.models.used_constants import check_norms, check_recorded, first_row, recorded, stated_defaults
from tests.support.others_environment import OTHERS


@pytest.fixture(scope="module")
def row(fish):
    return first_row(generate, lambda: fish.synthesize("Héllo."))


def test_sampling(fish, row):
    with mock.patch.object(Sampler, "draw", autospec=True, side_effect=Sampler.draw) as draw:
        row.sampler.draw_semantic(mx.zeros((1, 50)), row.recent, mx.random.key(0)[None])
    record = recorded("fish")
    assert [asdict(call.args[0]) for call in draw.call_args_list] == [record["sampling"], record["after a repeat"]]
    assert stated_defaults(fish) == record["sampling"] | {"speed": 1}  # ours, by stretching time


def test_constants(fish, row):
    network = fish._model.network
    config = network.config
    windowed = (config.encoder.inner, config.encoder.outer, config.codec.transformer)
    assert recorded("fish")["constants"] == {
        "repeat_window": row.recent.size,
        "sample_rate": fish.sample_rate,
        "strides": [stage.downsample.conv.stride for stage in network.encoder.stages],
        "factors": [stage.conv.stride for stage in network.encoder.downsamplers],
        "windows": [part.window for part in (network.encoder.inner, network.encoder.outer, network.codec.transformer)],
        "head_widths": [part.head_width for part in windowed],
        "rope_bases": [part.rope_theta for part in (config.slow, *windowed)],
        "snake": epsilons(snake_gain),
        "least_norm": math.sqrt(*epsilons(Codebook.encode)),
    }


def test_our_limits_differ_as_documented(fish, row):
    assert recorded("fish")["limits"] == {"frames": 1024, "context": 32_768, "least_temperature": [1e-5]}
    assert (row.limit, generate.frame_limit("a" * 2000)) == (64 + 4 * len("Héllo.".encode()), 4096)
    assert fish._model.network.config.context == 16_384
    assert epsilons(choose) == [1e-6]


def test_norms(fish):
    check_norms(fish._model.network, recorded("fish")["norms"])


@pytest.mark.reference
def test_the_reference_still_records_the_same(checkpoint, tmp_path, regenerate):
    check_recorded("fish", OTHERS, [checkpoint], tmp_path, regenerate)
