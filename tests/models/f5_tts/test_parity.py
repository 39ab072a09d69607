"""T1 and T3 on the small twins, against the committed outputs of the reference."""

import mlx.core as mx
import numpy as np
import pytest

from mlx_engines.models.f5_tts import duration, features, generate, model, sampling
from mlx_engines.networks import dit, vocos
from mlx_engines.nn.attention import Attention
from tests.models.f5_tts import cases, twin
from tests.models.f5_tts.comparison import END_TO_END, MODULES, check
from tests.support.parity import committed


def check_committed(tts, variant, name, clips):
    stored = committed("f5-tts").items()
    expected = {key.partition("/")[2]: value for key, value in stored if key.startswith(f"{variant}/")}
    check(tts, name, expected, clips, thin=cases.thinned)


@pytest.mark.parametrize("name", [*MODULES, *END_TO_END])
@pytest.mark.parametrize("variant", twin.VARIANTS)
def test_outputs(models, clips, variant, name):
    check_committed(models(variant), variant, name, clips)


def attribute(owner, name, value):
    return lambda network, patch: patch.setattr(owner, name, value)


def masking(value):
    return lambda network, patch: patch.setattr(network.text_embedding, "masks_padding", value)


def skips_swapped(network, patch):
    patch.setitem(network.backbone, "skip_projs", network.backbone.skip_projs[::-1])


FAULTS = [
    ("v1-base", "mel", attribute(features, "_TARGET_RMS", 0.2)),
    ("v1-base", "log_mel", attribute(features, "_MEL_FLOOR", 1e-7)),
    ("v1-base", "text", masking(False)),
    ("base", "text", masking(True)),
    ("base", "text", attribute(model, "text_positions", lambda *shape: mx.zeros(shape))),
    ("v1-base", "velocity", attribute(Attention, "_positioned", dit.FirstHeadAttention._positioned)),
    ("base", "velocity", attribute(dit.FirstHeadAttention, "_positioned", Attention._positioned)),
    ("e2-base", "velocity", attribute(dit, "_rotated", lambda x, **_: x)),
    ("e2-base", "velocity", skips_swapped),
    ("v1-base", "vocoder", attribute(vocos, "_MAX_MAGNITUDE", 1000)),
    ("v1-base", "english", attribute(generate, "with_pause", lambda clip: clip)),
    ("v1-base", "mandarin", attribute(sampling, "_PRUNED", {})),
    ("v1-base", "short", attribute(duration, "_SHORT_SPEED", 0.4)),
    ("v1-base", "long clip", attribute(sampling, "timesteps", lambda steps, sway: np.linspace(0, 1, steps + 1))),
    ("v1-base", "edit", attribute(generate, "level", lambda audio: 1.0)),
    ("e2-base", "edit lengths", attribute(sampling, "_LEAST_GUIDANCE", 10)),
]


@pytest.mark.parametrize(("variant", "name", "plant"), FAULTS, ids=[f"{own[0]} {own[1]}" for own in FAULTS])
def test_a_planted_fault_is_found(models, clips, monkeypatch, variant, name, plant):
    tts = models(variant)
    monkeypatch.setattr(tts._conditioner, "_recent", type(tts._conditioner._recent)())
    plant(tts._model.network, monkeypatch)
    with pytest.raises(AssertionError, match=f"{tts.name} {name}"):
        check_committed(tts, variant, name, clips)
