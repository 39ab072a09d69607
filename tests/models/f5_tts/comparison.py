"""Our side of each output of `tests.models.f5_tts.reference`, and the bounds that it is held to."""

import json

import mlx.core as mx
import numpy as np

from mlx_engines import read_audio
from mlx_engines.converters.models.f5_tts.files import locate
from mlx_engines.models.f5_tts.features import log_mel
from mlx_engines.nn.streaming import Carry
from mlx_engines.runtime import worker
from tests.models.f5_tts import cases, twin
from tests.support.others_environment import OTHERS
from tests.support.parity import assert_module_matches, assert_same_audio, given_noise

MODULES = ("mel", "log_mel", "text", "velocity", "vocoder")
END_TO_END = (*cases.SPEECH, *cases.EDITS)


def job_of(source, variant, *, full):
    """What `upstream.load` takes."""
    files = locate(source)
    paths = {"model": files["model"], "vocabulary": files["vocabulary"], "vocoder": files["vocoder"].parent}
    arch = {} if full else twin.arch(variant, False)
    return {"name": twin.VARIANTS[variant][0], "arch": arch, "full": full} | {k: str(v) for k, v in paths.items()}


def reference_outputs(sources, scratch, *, full, names=END_TO_END):
    """For each variant's checkpoint, from one process."""
    outs = {variant: scratch / f"reference-{variant}.npz" for variant in sources}
    jobs = [job_of(sources[own], own, full=full) | {"cases": names, "out": str(out)} for own, out in outs.items()]
    OTHERS.run("tests.models.f5_tts.reference", *map(json.dumps, jobs))
    return {variant: dict(np.load(out)) for variant, out in outs.items()}


def values(seed):
    return mx.array(cases.values(seed, 1, cases.FRAMES, 100))


def module_output(model, name, clips):
    if name == "log_mel":
        return log_mel(read_audio(clips["loud"]), model.config, model.bands)
    if name == "mel":
        return mx.exp(module_output(model, "log_mel", clips))
    if name == "text":
        rows = np.zeros((2, cases.FRAMES), np.int32)
        rows[0, : len(cases.IDS)] = np.add(cases.IDS, 1)
        return model.text_embedding(mx.array(rows))
    if name == "velocity":
        return model.velocity(model.context(values(2), cases.IDS, True), np.array([cases.TIME]))(values(1), 0)
    return model.vocoder(values(2), Carry(final=True))


def audio(tts, name, clips, *, full=False):
    with given_noise(cases.NOISE_SEED):
        if name in cases.SPEECH:
            clip, transcript, text, options = cases.SPEECH[name]
            options = cases.options_at(options, full)
            return tts.synthesize(text, voice_sample=clips[clip], voice_text=transcript, **options).samples
        clip, text, spans, options = cases.EDITS[name]
        return tts.edit(clips[clip], text, spans, **cases.options_at(options, full)).samples


def check(tts, name, expected, clips, *, full=False, thin=lambda whole: whole):
    label = f"{tts.name} {name}"
    if name in MODULES:
        ours = worker.run(lambda: np.array(module_output(tts._model.network, name, clips)))
        assert_module_matches(thin(ours), expected[name], label)
    else:
        ours = audio(tts, name, clips, full=full)
        assert len(ours) == expected[f"{name} length"], label
        assert_same_audio(thin(ours), expected[name], label)
