"""Our side of each comparison with `reference.py`'s results."""

import warnings
from unittest import mock

import mlx.core as mx
import numpy as np

from mlx_engines import Audio
from mlx_engines.models.voxcpm import lm, voices
from mlx_engines.nn.streaming import Carry
from mlx_engines.runtime import worker
from tests.models.voxcpm import cases
from tests.support.loop import watching_rows, without_look_ahead
from tests.support.parity import assert_module_matches, assert_same_audio, given_noise


def of_sample(results, name):
    return {key.partition("/")[2]: value for key, value in results.items() if key.startswith(f"{name}/")}


def thinned(results):
    """What is committed."""
    kept = {key: value for key, value in results.items() if "/" not in key or key.startswith("continued/")}
    kept |= {key: value for key, value in results.items() if key.endswith(("/audio", "/limit", "/stop", "/ties"))}
    return kept | {key: kept[key][:: cases.STRIDE] for key in kept if key.endswith("/audio") or key == "decoded"}


def check_tokenizer(tts, results):
    tokenizer = tts._model.engine._tokenizer
    for index, text in enumerate(cases.TEXTS):
        assert list(tokenizer.encode([text], "en").ids) == results[f"text {index}"].tolist(), text


def check_modules(tts, results, stride=1):
    model = tts._model.network

    def ours():
        patches = mx.array(cases.noise((3, *model.patch_shape)))
        states = mx.array(cases.noise((1, 2, model.lm.text_embedding.dims), 1)).reshape(1, 1, -1)
        dit, samples = model.dit, cases.clip(16_000, 8)[: 9 * len(patches[0]) * model.vae_encoder.hop]
        time = dit.embed_times(np.float32([0.7]), np.float32([0.1]))[0]
        found = {
            "encoded": voices.encode(model, samples).flatten(0, 1),
            "decoded": model.vae_decoder(patches.flatten(0, 1)[None], Carry(final=True))[0, ::stride],
            "embedded": model.encoder(patches)[:, 0],
            "velocity": dit(patches[:1], dit.embed_states(states), time, dit.previous_proj(patches[1:2]))[0],
        }
        return {name: np.array(value) for name, value in found.items()}

    for name, value in worker.run(ours).items():
        assert_module_matches(value, results[name], name)


def check_teacher_forced(tts, theirs, label):
    """The language models on upstream's prompt and patches, and going on from upstream's levels."""
    model, ids, unrounded = tts._model.network, theirs["ids"], []

    def forced(x):
        unrounded.append(np.array(x)[0])
        return mx.round(mx.array(theirs["unrounded"][None, : x.shape[1]]))

    def ours():
        patches = iter(model.embed_patches(mx.array(np.stack([*theirs.get("heard", ()), *theirs["patches"]]))))
        positions = [*ids.tolist(), *[-1] * (len(theirs["patches"]) - 1)]
        inputs = mx.concatenate([next(patches) if own < 0 else model.lm.text_inputs([own])[0] for own in positions])
        with mock.patch.object(lm, "nearest_levels", forced):
            hidden = model.lm(inputs[None])[0, len(ids) - 1 :]
        return np.array(hidden), np.array(model.lm.stop_logits(hidden))

    hidden, stop = worker.run(ours)
    exact = theirs["unrounded"][: len(unrounded[0])]
    assert_module_matches(unrounded[0], exact, f"{label}, before rounding")
    flipped = unrounded[0].round() != exact.round()
    print(f"T2 {label}: {flipped.sum()} of {flipped.size} levels differ")
    assert flipped.mean() <= 0.001
    assert (np.abs(exact[flipped] % 1 - 0.5) < cases.TIE).all()
    assert_module_matches(hidden, np.concatenate([theirs["semantic"], theirs["acoustic"]], -1), f"{label}, states")
    assert_module_matches(stop, theirs["stop"], f"{label}, stop logits")
    assert stop.argmax(-1).tolist() == theirs["stop"].argmax(-1).tolist()


def speak(tts, sample, ties=()):
    """With the reference's noise, and its side of each tie in the quantiser. Returns the audio, and its rows."""

    def nearest_levels(x):
        x = np.array(x)
        for channel, value in ties:
            own = x[..., int(channel)]
            is_flipped = (np.abs(own - value) < cases.TIE) & (own.round() != value.round())
            if is_flipped.any():
                print(f"a tie: {own[is_flipped]} against {value}")
                own[is_flipped] = value
        return mx.round(mx.array(x))

    voice = {}
    if sample.clip:
        voice = {"voice_sample": Audio(cases.clip(*sample.clip), sample.clip[0]), "voice_text": sample.transcript}
    rounding = mock.patch.object(lm, "nearest_levels", nearest_levels)
    with given_noise(1), rounding, without_look_ahead(), watching_rows() as rows, warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*cut off")
        return tts.synthesize(" ".join(sample.sentences), pause=0, **voice, **sample.options).samples, rows


def check_speech(tts, sample, theirs, label, stride=1):
    samples, rows = speak(tts, sample, theirs.get("ties", ()))
    assert (len(rows), len(rows[-1].patches)) == (len(sample.sentences), len(theirs["stop"])), label
    assert rows[-1].limit == theirs["limit"], label
    assert_same_audio(samples[::stride], theirs["audio"], label)
