"""T1 to T3 on the small twin, against the committed outputs of the reference."""

import mlx.core as mx
import pytest

from mlx_engines.g2p.models.omnivoice import attributes, duration, tags
from mlx_engines.models.omnivoice import codec, generate, packing, unmasking, waveform
from mlx_engines.nn.attention import Attention
from tests.models.omnivoice import cases
from tests.models.omnivoice.comparison import MODULES, VOICES, check, for_committing
from tests.support.parity import committed


@pytest.mark.parametrize("name", [*MODULES, *VOICES, *cases.SPEECH])
def test_outputs(tts, clips, name):
    check(tts, name, committed("omnivoice"), clips, thin=for_committing)


def attribute(owner, name, value):
    return lambda network, patch: patch.setattr(owner, name, value)


def even_trim(network, patch):
    patch.setattr(network.codec.decoder.stages[1].upsample, "trim", 2)


def convs_swapped(network, patch):
    patch.setitem(network.encoder.semantic, "convs", network.encoder.semantic.convs[::-1])


def uneven_padding(network, patch):
    patch.setitem(network.encoder.acoustic.stages[1].downsample, "padding", (2, 3))


FAULTS = [
    ("logits", attribute(packing.PackedAttention, "__call__", Attention.__call__)),  # the branches see each other
    ("acoustic", uneven_padding),
    ("semantic", attribute(codec, "mean", lambda *states: states[-1])),
    ("latents", convs_swapped),
    ("codec", even_trim),
    ("quiet voice", attribute(waveform, "_CLIP_RMS", 0.01)),
    ("long voice", attribute(waveform, "without_silences", lambda samples, *_, **__: samples)),
    ("clone", attribute(tags, "SOUND", "never")),
    ("quiet clip", attribute(generate, "closed", lambda transcript: transcript)),
    ("long clip", attribute(mx, "logsumexp", lambda logits, axis: 0)),
    ("design", attribute(unmasking, "_SAMPLED_SHARE", 1)),
    ("design", attribute(attributes, "describe", lambda instruct, chinese: instruct)),
    ("automatic", attribute(duration, "_SHORT", 40)),
    ("automatic", attribute(waveform, "_PEAK", 0.501)),
    ("duration", attribute(waveform, "_FADE", 0.05)),
    ("two segments", attribute(generate, "_ENOUGH", 0)),
]


@pytest.mark.parametrize(("name", "plant"), FAULTS, ids=[name for name, _ in FAULTS])
def test_a_planted_fault_is_found(tts, clips, monkeypatch, name, plant):
    plant(tts._model.network, monkeypatch)
    with pytest.raises(AssertionError, match=name):
        check(tts, name, committed("omnivoice"), clips, thin=for_committing)
