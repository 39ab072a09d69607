"""Records the defaults, limits and epsilons of transformers' Whisper: `OUT FOLDER`."""

import sys

import numpy as np
import torch
from transformers import AutoTokenizer, WhisperFeatureExtractor, WhisperForConditionalGeneration

from tests.models.recorded_constants import default, epsilons, norms, save

if __name__ == "__main__":
    model = WhisperForConditionalGeneration.from_pretrained(sys.argv[2], dtype=torch.float32)
    generation, extractor = model.generation_config, WhisperFeatureExtractor()
    silence = extractor(np.zeros(extractor.n_samples), sampling_rate=extractor.sampling_rate).input_features
    record = {
        "constants": {
            "rate": extractor.sampling_rate,
            "window": extractor.n_samples,
            "frame": extractor.n_fft,
            "hop": extractor.hop_length,
            "tick": default(model.generate, "time_precision"),
            "mel_floor": epsilons(extractor._torch_extract_fbank_features),
            "mel_of_silence": float(silence[0].max()),
            "max_length": generation.max_length,
            "start": generation.decoder_start_token_id,
            "end": generation.eos_token_id,
            "transcribe": generation.task_to_id["transcribe"],
            "no_speech": AutoTokenizer.from_pretrained(sys.argv[2]).convert_tokens_to_ids("<|nocaptions|>"),
            "first_timestamp": generation.no_timestamps_token_id + 1,
            "latest_first_timestamp": generation.max_initial_timestamp_index,
            "suppressed": generation.suppress_tokens,
        },
        "thresholds": {name: default(model.generate, name) for name in ("no_speech_threshold", "logprob_threshold")},
        "norms": norms(model=model.model),
    }
    save(sys.argv[1], record)
