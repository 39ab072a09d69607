"""Records the `omnivoice` package's defaults, limits and tables, and what its rules give: `OUT.json FOLDER`."""

import ast
import dataclasses
import inspect
import sys
import zlib
from unittest import mock

import numpy as np
import torch
from omnivoice.models import omnivoice as core
from omnivoice.utils import audio, text, voice_design

from tests.models import recorded_constants as recording
from tests.models.omnivoice import cases, upstream


class _Recorded(Exception):
    pass


def keywords(function, called):
    """Those of its call to the function of that name."""
    tree = ast.parse(inspect.cleandoc("\n" + inspect.getsource(function)))
    (call,) = (node for node in ast.walk(tree) if isinstance(node, ast.Call) and ast.unparse(node.func) == called)
    return {own.arg: ast.literal_eval(own.value) for own in call.keywords}


def schedule(model, total, steps, shift):
    """It is a local variable, which is read when the first round calls the model."""

    def first_round(**_):
        frames = (own.frame.f_locals for own in inspect.stack(0))
        raise _Recorded(next(own["schedules"][0] for own in frames if "schedules" in own))

    task = core.GenerationTask(1, ["a"], [total // model.config.num_audio_codebook], *[[None]] * 5)
    try:
        with mock.patch.object(model, "forward", first_round):
            model._generate_iterative(task, core.OmniVoiceGenerationConfig(num_step=steps, t_shift=shift))
    except _Recorded as recorded:
        return recorded.args[0]


def prompt(model, transcript, words, language, instruct):
    transcript = text.add_punctuation(transcript) or None
    codes = torch.zeros(model.config.num_audio_codebook, cases.FRAMES, dtype=torch.long) if transcript else None
    voice = transcript and core.VoiceClonePrompt(codes, transcript, 0.1)
    tasks = [
        model._preprocess_all(words, language, voice_clone_prompt=voice, instruct=instruct, speed=speed)
        for speed in cases.SPEEDS
    ]
    inputs = model._prepare_inference_inputs(words, 1, transcript, codes, tasks[0].langs[0], tasks[0].instructs[0])
    ids = inputs["input_ids"][0, 0][~inputs["audio_mask"][0]]
    return {"ids": ids.tolist(), "frames": [task.target_lens[0] for task in tasks]}


def silences(seed):
    """The length and the checksum of what is left, as a clip and as speech."""
    kept = [audio.remove_silence(cases.bursts(seed)[None], cases.RATE, *own)[0] for own in cases.SILENCE_RULES]
    return [[len(own), zlib.crc32((own * 32768).astype(np.int16).tobytes())] for own in kept]


def record(model):
    weight_of = model.duration_estimator._get_char_weight
    return {
        "defaults": dataclasses.asdict(core.OmniVoiceGenerationConfig()),
        "rules": {
            "clip silence": keywords(core.OmniVoice.create_voice_clone_prompt, "remove_silence"),
            "speech silence": keywords(core.OmniVoice._post_process_audio, "remove_silence"),
            "clip": recording.literals(core.OmniVoice.create_voice_clone_prompt),
            "level": recording.literals(core.OmniVoice._post_process_audio),
            "gumbel": recording.epsilons(core._gumbel_sample),
            "sampled share": keywords(core.OmniVoice._predict_tokens_with_scoring, "_filter_top_k")["ratio"],
            "language": recording.default(core.OmniVoice.generate, "language"),
        },
        "tables": {
            "languages": zlib.crc32(" ".join(sorted(model.supported_language_ids())).encode()),
            "attributes": [sorted(kind) for kind in voice_design._INSTRUCT_MUTUALLY_EXCLUSIVE],
            "in Chinese": voice_design._INSTRUCT_EN_TO_ZH,
            "sounds": core._NONVERBAL_PATTERN.pattern,
            "closing": sorted(mark for mark in text.END_PUNCTUATION if len(mark) == 1),
            "weights": zlib.crc32(np.array(list(map(weight_of, cases.old_characters()))).tobytes()),
        },
        "schedules": {str(own): schedule(model, *own) for own in cases.SCHEDULES},
        "prompts": {index: prompt(model, *own) for index, own in enumerate(cases.PROMPTS)},
        "silences": {seed: silences(seed) for seed in range(cases.SILENCES)},
        "norms": recording.norms(model=model),
    }


if __name__ == "__main__":
    recording.save(sys.argv[1], record(upstream.load(sys.argv[2])))
