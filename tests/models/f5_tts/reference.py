"""Runs the `f5-tts` and `vocos` packages on checkpoints. Each argument is a job, as JSON."""

import ast
import json
import sys
import tempfile
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path
from unittest import mock

import numpy as np
import torch
import torchaudio

from tests.models.f5_tts import cases, upstream
from tests.models.f5_tts.upstream import utils_infer


@contextmanager
def given_noise():
    generator = np.random.default_rng(cases.NOISE_SEED)

    def draw(*shape, **_):
        return torch.from_numpy(generator.standard_normal(tuple(map(int, shape)), "f"))

    with mock.patch.object(torch, "randn", draw):
        yield


def values(*arguments):
    return torch.from_numpy(cases.values(*arguments))


def edit(model, vocoder, clip, text, spans, options):
    """Upstream's editing is a script. This runs it from where it reads the recording, with the case's settings."""
    script = ast.parse(files("f5_tts").joinpath("infer/speech_edit.py").read_text("utf-8")).body
    start = next(index for index, line in enumerate(script) if "torchaudio.load" in ast.unparse(line))
    names = {
        ast.unparse(line.targets[0]): ast.literal_eval(line.value)
        for line in script[:start]
        if isinstance(line, ast.Assign) and isinstance(line.value, ast.Constant | ast.UnaryOp)
    }
    names |= upstream.config("F5TTS_v1_Base")["mel_spec"]
    names |= {upstream.ARGUMENTS[name]: value for name, value in options.items()}
    names |= {
        "torch": torch,
        "F": torch.nn.functional,
        "torchaudio": torchaudio,
        "device": "cpu",
        "tokenizer": "pinyin",
    }
    names |= {"convert_char_to_pinyin": utils_infer.convert_char_to_pinyin, "save_spectrogram": mock.Mock()}
    names |= {"model": model, "vocoder": vocoder, "audio_to_edit": clip, "target_text": text}
    names |= {
        "parts_to_edit": [span[:2] for span in spans],
        "fix_duration": [x for span in spans for x in span[2:]] or None,
    }
    with mock.patch.object(torchaudio, "save"):
        exec(compile(ast.Module(script[start:], []), "speech_edit.py", "exec"), names)
    return names["generated_wave"][0]


def in_float64(mel_spec, samples):
    """With its window and filters made anew."""
    torch.set_default_dtype(torch.float64)
    with mock.patch.dict("f5_tts.model.modules.vocos_mel_stft_cache", clear=True):
        result = mel_spec(samples.double())
    torch.set_default_dtype(torch.float32)
    return result


def modules(model, vocoder, clip):
    network, ids = model.transformer, torch.tensor([cases.IDS])
    state, mel = values(1, 1, cases.FRAMES, 100), values(2, 1, cases.FRAMES, 100)
    samples = torchaudio.load(clip)[0]
    log_mel = model.mel_spec(samples).mT
    return {
        "mel": log_mel.exp(),
        # The logarithm magnifies rounding in bands that are nearly empty: its float32 is 1.5e-4 from this.
        "log_mel": in_float64(model.mel_spec, samples).mT.float(),
        "text": torch.cat([network.text_embed(ids, cases.FRAMES, drop_text=drop) for drop in (False, True)]),
        "velocity": network(state, mel, ids, torch.tensor(cases.TIME), cfg_infer=True),
        "vocoder": vocoder.decode(mel.mT),
    }


def outputs(job, folder):
    model, vocoder = upstream.load(job)
    clips = {name: str(cases.write_clip(name, folder)) for name in cases.CLIPS}
    out = modules(model, vocoder, clips["loud"])
    for name in job["cases"]:
        with given_noise():
            if name in cases.SPEECH:
                clip, transcript, text, options = cases.SPEECH[name]
                options = cases.options_at(options, job["full"])
                out[name] = upstream.speak(model, vocoder, clips[clip], transcript, text, options)[0]
            else:
                clip, text, spans, options = cases.EDITS[name]
                out[name] = edit(model, vocoder, clips[clip], text, spans, cases.options_at(options, job["full"]))
        out[f"{name} length"] = np.array(len(out[name]))
    return {name: np.asarray(value) for name, value in out.items()}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, mock.patch.object(tempfile, "tempdir", scratch):
        for argument in map(json.loads, sys.argv[1:]):
            np.savez(argument["out"], **outputs(argument, Path(scratch)))
