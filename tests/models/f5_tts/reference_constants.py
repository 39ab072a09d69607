"""Records what the `f5-tts` package decides without its weights: `OUT JOB`."""

import json
import sys
from unittest import mock

import torch

from tests.models import recorded_constants as record
from tests.models.f5_tts import cases, upstream
from tests.models.f5_tts.upstream import utils_infer


def times(model, steps, sway):
    with mock.patch("f5_tts.model.cfm.odeint", side_effect=lambda _, noise, *__, **___: [noise]) as solver:
        model.sample(torch.zeros(1, 4, 100), ["a"], 8, steps=steps, sway_sampling_coef=sway)
    return solver.call_args.args[2].tolist()


def main(out, job):
    model, vocoder = upstream.load(json.loads(job))
    modules = sys.modules["f5_tts.model.modules"]
    tokens = utils_infer.convert_char_to_pinyin(cases.TEXTS)
    to_ids = sys.modules["f5_tts.model.utils"].list_str_to_idx
    sections = {
        "defaults": {ours: getattr(utils_infer, theirs) for ours, theirs in upstream.ARGUMENTS.items()},
        "audio": {
            name: getattr(utils_infer, name) for name in ("target_sample_rate", "n_fft", "hop_length", "target_rms")
        },
        "literals": {
            function.__qualname__: record.literals(function)
            for function in (
                utils_infer.remove_silence_edges,
                utils_infer.preprocess_ref_audio_text,
                utils_infer.infer_process,
                utils_infer.infer_batch_process,
                type(model).sample,
                modules.get_vocos_mel_spectrogram,
                modules.GRN.forward,
                type(vocoder.head).forward,
            )
        },
        "arch": {name: upstream.config(name)["arch"] for name in ("F5TTS_v1_Base", "F5TTS_Base", "E2TTS_Base")},
        "norms": record.norms(model=model, vocoder=vocoder),
        "times": {f"{steps} {sway}": times(model, steps, sway) for steps, sway in cases.SCHEDULES},
        "ids": {str(index): to_ids([own], model.vocab_char_map)[0].tolist() for index, own in enumerate(tokens)},
    }
    record.save(out, sections)


if __name__ == "__main__":
    main(*sys.argv[1:])
