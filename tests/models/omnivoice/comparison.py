"""Our side of each output of `tests.models.omnivoice.reference`, and the bounds that it is held to."""

from contextlib import contextmanager
from unittest import mock

import mlx.core as mx
import numpy as np

from mlx_engines.dsp.sinc import sinc_resample
from mlx_engines.nn.streaming import Carry
from mlx_engines.runtime import worker
from mlx_engines.synthesis.voices.clips import read_references
from tests.models.f5_tts.cases import thinned
from tests.models.omnivoice import cases
from tests.models.omnivoice.environment import OMNIVOICE
from tests.support.parity import assert_module_matches, assert_same_audio

MODULES = ("logits", "acoustic", "semantic", "latents", "codec")
VOICES = tuple(f"{name} voice" for name in cases.CLIPS)


def reference_outputs(source, scratch, *, full):
    OMNIVOICE.run("tests.models.omnivoice.reference", source, scratch / "reference.npz", "full" if full else "small")
    return dict(np.load(scratch / "reference.npz"))


def for_committing(array):
    return thinned(array) if array.dtype.kind == "f" else array


@contextmanager
def given_noise():
    generator = np.random.default_rng(cases.NOISE_SEED)
    with mock.patch.object(mx.random, "uniform", lambda shape, **_: mx.array(generator.random(shape, np.float32))):
        yield


@contextmanager
def watching(owner, method):
    """A list of each call's arguments."""
    with mock.patch.object(owner, method, wraps=getattr(owner, method)) as watched:
        yield watched.call_args_list


def teacher_forced(engine):
    """The logits of both branches, from one pass."""
    model, config = engine.model, engine.config
    voice, frames = (
        mx.array(cases.codes(*own))
        for own in [(1, config.codebooks, config.mask), (2, config.codebooks, config.mask, 0.6)]
    )
    ids = engine.tokenizer.prompt("Row on.", transcript=cases.TRANSCRIPT, language="en", instruct="", denoise=True)
    x = model.embed_codes(frames)
    branches = model.backbone([mx.concatenate([model.embed_prompt(ids, voice), x], axis=1), x])
    return model.logits(mx.concatenate([branch[:, -cases.FRAMES :] for branch in branches]))


def module_output(engine, name):
    model, samples = engine.model, cases.speech_samples()
    both = mx.array(samples)[None], mx.array(sinc_resample(samples, cases.RATE, 16_000))[None]
    return {
        "logits": lambda: teacher_forced(engine),
        "acoustic": lambda: model.encoder.acoustic(both[0]),
        "semantic": lambda: model.encoder.semantic(both[1]),
        "latents": lambda: model.encoder(*both),
        "codec": lambda: model.codec(
            mx.array(cases.codes(1, engine.config.codebooks, engine.config.mask)), Carry(final=True)
        ),
    }[name]()


def speech(tts, name, clips, *, full=False):
    """The audio and its codes."""
    clip, text, _ = cases.SPEECH[name]
    voice = {"voice_sample": clips[clip], "voice_text": cases.TRANSCRIPTS[clip]} if clip else {}
    with given_noise(), watching(tts._model.engine, "_decoded") as decoded:
        audio = tts.synthesize(text, **cases.options_at(name, full), **voice).samples
    return audio, worker.run(lambda: np.concatenate([np.array(call.args[0]) for call in decoded], axis=1))


def check(tts, name, expected, clips, *, full=False, thin=lambda whole: whole):
    engine = tts._model.engine
    if name in MODULES:
        ours = worker.run(lambda: np.array(module_output(engine, name)))
        assert_module_matches(thin(ours), expected[name], name)
        assert name != "logits" or np.array_equal(ours.argmax(axis=-1), expected["argmax"]), name
    elif name in VOICES:
        references = read_references(clips[name.split()[0]], None)
        ours = worker.run(lambda: np.array(engine.condition(references)["codes"]))
        assert ours.shape == expected[name].shape, name
        print(f"T2 {name}: {(ours != expected[name]).sum()} of {ours.size} codes differ")
        assert len(np.unique(ours)) > 10
        assert (ours == expected[name]).mean() >= 0.999, name
    else:
        audio, codes = speech(tts, name, clips, full=full)
        assert np.array_equal(codes, expected[f"{name} codes"]), name
        assert len(np.unique(codes)) > 10
        assert len(audio) == expected[f"{name} length"], name
        if name == "two segments":  # upstream sets the level by the whole text's peak, which a stream cannot know
            audio = audio * (expected[name].std() / thin(audio).std())
        assert_same_audio(thin(audio), expected[name], name)
