"""Records how OpenAI's package prompts and falls back, with a scripted decoder: `OUT`."""

import sys
from types import SimpleNamespace

import numpy as np
import torch
import whisper
from whisper.decoding import DecodingResult, DecodingTask
from whisper.tokenizer import get_tokenizer
from whisper.utils import compression_ratio

from tests.models.recorded_constants import default, save
from tests.models.whisper import cases

TOKENIZER = get_tokenizer(True)


def decoded(results, seconds=1, **options):
    """What `transcribe` asks of the decoder, whose last result is repeated."""
    asked = []

    def decode(_, settings):
        asked.append(DecodingTask(model, settings))
        text, log_probability, no_speech = results[min(len(asked), len(results)) - 1]
        tokens = [TOKENIZER.timestamp_begin, *TOKENIZER.encode(text), TOKENIZER.timestamp_begin + 1500]
        ratio, temperature = compression_ratio(text.strip()), settings.temperature
        return DecodingResult(None, "en", None, tokens, text, log_probability, no_speech, temperature, ratio)

    dims = SimpleNamespace(n_mels=80, n_audio_ctx=1500, n_text_ctx=448)
    model = SimpleNamespace(dims=dims, device=torch.device("cpu"), is_multilingual=True, num_languages=99)
    model.decode, model.decoder = decode, SimpleNamespace(blocks=[])
    whisper.transcribe(model, np.zeros(seconds * 16_000, "f"), language="en", fp16=False, **options)
    return asked


def openings(**options):
    tasks = decoded([(" Yes.", 0, 0)], 60, condition_on_previous_text=False, **options)
    return [task.initial_tokens for task in tasks]


def alignment_heads(name, layers, heads):
    model = SimpleNamespace(dims=SimpleNamespace(n_text_layer=layers, n_text_head=heads))
    model.register_buffer = lambda _, mask, **__: setattr(model, "mask", mask)
    whisper.Whisper.set_alignment_heads(model, whisper._ALIGNMENT_HEADS[name])
    return model.mask.indices().T.tolist()


if __name__ == "__main__":
    names = ("temperature", "compression_ratio_threshold", "logprob_threshold", "no_speech_threshold")
    names += ("initial_prompt", "carry_initial_prompt", "word_timestamps")
    record = {
        "defaults": {name: default(whisper.transcribe, name) for name in names}
        | {
            "task": whisper.DecodingOptions.task,
            "medfilt_width": default(whisper.timing.find_alignment, "medfilt_width"),
        },
        "temperatures tried": {
            name: [task.options.temperature for task in decoded(results)] for name, results in cases.FALLBACKS.items()
        },
        "openings": {
            name: openings(
                initial_prompt=given.get("prompt"),
                carry_initial_prompt="carry_prompt" in given,
                task=given.get("task", "transcribe"),
            )
            for name, given in cases.OPENINGS.items()
        },
        "subwords": {str(number): TOKENIZER.encode(text) for number, text in enumerate(cases.SPELT)},
        "alignment heads": {name: alignment_heads(name, *shape[:2]) for name, shape in cases.SHAPES.items()},
    }
    save(sys.argv[1], record)
