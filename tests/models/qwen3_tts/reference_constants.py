"""Records the qwen-tts package's defaults, limits and epsilons: `OUT FOLDER`, of a twin that clones."""

import sys
from contextlib import suppress
from unittest import mock

import torch
from qwen_tts import Qwen3TTSModel
from qwen_tts.core.models import modeling_qwen3_tts as modeling

from tests.models.qwen3_tts import cases
from tests.models.recorded_constants import epsilons, norms, save

SAMPLING = ("temperature", "top_k", "top_p")


def request(tts):
    """What reaches the talker when the caller sets nothing."""
    with (
        mock.patch.object(tts.model.talker, "generate", side_effect=InterruptedError) as spy,
        suppress(InterruptedError),
    ):
        tts.generate_voice_clone("Hi.", ref_audio=(cases.clip(24_000, 24_000), 24_000), x_vector_only_mode=True)
    names = (*SAMPLING, *(f"subtalker_{name}" for name in SAMPLING), "do_sample", "subtalker_dosample")
    return {
        name: spy.call_args.kwargs[name] for name in (*names, "repetition_penalty", "min_new_tokens", "max_new_tokens")
    }


def values_of(network, name):
    return sorted({getattr(module, name) for module in network.modules() if hasattr(module, name)})


if __name__ == "__main__":
    tts = Qwen3TTSModel.from_pretrained(sys.argv[2], dtype=torch.float32)
    model, codec = tts.model, tts.model.speech_tokenizer.model
    with mock.patch.object(modeling, "mel_spectrogram", wraps=modeling.mel_spectrogram) as mel:
        stated = request(tts)
    tts.generate_defaults = {}
    record = {
        "stated request": stated,
        "unstated request": request(tts),
        "constants": {
            "sample_rate": codec.config.output_sample_rate,
            "mel": [mel.call_args.kwargs[name] for name in ("sampling_rate", "n_fft", "hop_size", "num_mels")],
            "mel_epsilons": epsilons(modeling.mel_spectrogram, modeling.dynamic_range_compression_torch),
            "snake": values_of(codec.decoder, "no_div_by_zero"),
            "codebook_usage": values_of(codec, "epsilon"),
            "decoder_window": codec.config.decoder_config.sliding_window,
        },
        "norms": norms(model=model, codec=codec),
    }
    save(sys.argv[1], record)
