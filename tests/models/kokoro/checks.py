"""Our stages and our phonemes beside the reference's."""

from unittest import mock

import mlx.core as mx
import numpy as np
from rapidfuzz.distance import Levenshtein

from mlx_engines.models.kokoro.source import HarmonicSource
from mlx_engines.runtime import worker
from tests.models.kokoro import cases
from tests.support.parity import assert_module_matches, assert_same_audio


def of_request(expected, name):
    return {key.removeprefix(f"{name} "): value for key, value in expected.items() if key.startswith(f"{name} ")}


def our_stages(tts, theirs):
    """Each from the reference's input to it."""

    def run():
        model, given = tts._model.network, {name: mx.array(value) for name, value in theirs.items()}
        ids, style, timbre = given["ids"].astype(mx.int32), given["style"][None], given["timbre"][None]
        token_of_frame = mx.array(np.repeat(np.arange(ids.size, dtype=np.int32), theirs["frames"]))
        pitch, energy = model.contours(given["states"][:, token_of_frame], style)
        noise = np.random.default_rng(cases.NOISE_SEED).standard_normal((1, theirs["source"].size, 9), "f")
        found = {
            "bert": model.bert(ids),
            "states": model.prosody(given["bert"], style),
            "durations": model.durations(given["states"]),
            "pitch": pitch,
            "energy": energy,
            "text": model.text(ids),
            "latents": model.decoder(given["text"][:, token_of_frame], given["pitch"], given["energy"], timbre),
            "source": model.source.samples(given["pitch"], model.source.phases(given["pitch"]), mx.array(noise)),
            "spectrum": model.source.spectrum(given["source"]),
            "audio": model.vocoder(given["latents"], given["spectrum"], timbre),
        }
        return {name: np.array(value) for name, value in found.items()}

    return worker.run(run)


def check_stages(tts, expected):
    """T1. Upstream sums the source's phase in float32, so that stage is held to its float64."""
    theirs = of_request(expected, "plain")
    ours = our_stages(tts, theirs)
    _check_spectrum(ours.pop("spectrum"), theirs["spectrum"])
    for name in ("pitch", "source", "audio"):
        spread = np.abs(theirs[name] - theirs[f"float64 {name}"]).max() / max(1, np.abs(theirs[name]).max())
        print(f"{name}: the reference is {spread:.1e} from its own float64")
    assert np.abs(theirs["source"] - theirs["float64 source"]).max() > 1e-5
    for name, value in ours.items():
        assert_module_matches(value, theirs["float64 source" if name == "source" else name], name)


def _check_spectrum(ours, theirs):
    """As complex numbers, and by which side of ±pi each angle is on. In the first frame that is rounding's choice."""
    (our_size, our_angle), (size, angle) = np.split(ours, 2, axis=-1), np.split(theirs, 2, axis=-1)
    for part in (np.cos, np.sin):
        assert_module_matches(our_size * part(our_angle), size * part(angle), f"spectrum, {part.__name__}")
    jumps = np.abs(our_angle - angle)[:, 1:] > 1
    assert np.abs((size * np.sin(angle))[:, 1:][jumps]).max(initial=0) < 1e-6
    assert not jumps[..., [0, -1]].any()


def check_speech(tts, text, expected, name):
    """T3, with the reference's spectrum of the source in the place of ours."""
    (voice, speed), theirs = cases.REQUESTS[name], of_request(expected, name)
    with mock.patch.object(HarmonicSource, "spectrum", lambda *_: mx.array(theirs["spectrum"])):
        audio = tts.synthesize(text, voice=voice, speed=speed)
    assert_same_audio(audio.samples, theirs["audio"][0], name)


def agreement(ours, theirs, pieces=str.split):
    """The share of the reference's words that we have too, marks and stress included, by edit distance."""
    pairs = [(pieces(own), pieces(other)) for own, other in zip(ours, theirs, strict=True)]
    return 1 - sum(Levenshtein.distance(*pair) for pair in pairs) / sum(len(other) for _, other in pairs)
