"""The exported vocoder, driven as its description says, against the vocoder in MLX."""

import mlx.core as mx
import numpy as np

import mlx_engines
from tests.models.chatterbox import cases
from tests.models.chatterbox.checks import given_noise
from tests.support.packages import components_of, export, predicting
from tests.support.parity import assert_module_matches, assert_same_audio
from tests.support.values import normal

TOTAL = 130  # frames, for two windows


def windowed(packages, component, output, **inputs):
    frames, margin = component.facts["frames"], component.facts["margin"]
    results = []
    for start in (0, TOTAL - frames):
        cut = {name: np.split(x, TOTAL, axis=1)[start : start + frames] for name, x in inputs.items()}
        with predicting():
            result = packages.call(component.name, {name: np.concatenate(x, axis=1) for name, x in cut.items()})
        results.append(np.split(result[output], frames, axis=1))
    first, last = results
    seam = TOTAL - frames + margin
    # Both windows are right everywhere between their margins.
    early, late = first[:seam] + last[margin:], first[:-margin] + last[frames - margin - TOTAL :]
    return np.concatenate(early, axis=1), np.concatenate(late, axis=1)


def test_windows_join_into_the_same_audio(twin, loaded, tmp_path):
    components = components_of(mlx_engines.fetch_model(twin(), quantize="fp32"))
    packages, vocoder = export(list(components.values()), tmp_path), loaded()._model.network.vocoder
    mel = normal("mel", (1, TOTAL, 80))
    pitch = np.array(vocoder.pitch(mx.array(mel)))
    for exported in windowed(packages, components["pitch"], "pitch", mel=mel):
        assert_module_matches(exported, pitch, "exported pitch")
    turns = pitch.astype(np.float64) * np.arange(1, 10) * components["vocoder"].facts["hop"] / 24_000
    phases = ((turns.cumsum(axis=1) - turns + [0, *cases.OFFSETS[1:]]) % 1).astype(np.float32)
    with given_noise():
        (whole,) = loaded()._model.engine.vocode(mx.array(mel), mx.random.key(0), [TOTAL])
    inputs = {"mel": mel, "pitch": pitch, "phases": phases, "noise": cases.noise(TOTAL * 480, 9)}
    for exported in windowed(packages, components["vocoder"], "audio", **inputs):
        assert_same_audio(exported[0], whole, "exported vocoder")
