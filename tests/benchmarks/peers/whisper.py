"""Whisper against transformers, on trained weights. Both are greedy, so they write the same tokens.

The variable MODEL names a size other than whisper-base.
"""

import os
import sys

from tests.benchmarks.peers import side
from tests.models.whisper.cases import CLIPS

CLIP = CLIPS[1]


def sides(folder, data):
    from tests.models.whisper.checks import checkpoint
    from tests.support.environments import PIPER

    model = checkpoint(os.environ.get("MODEL") or "whisper-base")
    return {
        "ours": [sys.executable, "-m", __name__, "ours", model],
        "torch": [PIPER.python(), "-m", __name__, "upstream", model],
    }


def ours(model):
    import mlx_engines
    from mlx_engines.runtime import stages, worker
    from tests.models.whisper.checks import greedy_tokens

    recognizer = mlx_engines.load_recognizer(model, quantize="fp32")

    def listen():
        greedy_tokens(recognizer, CLIP)
        worker.run(lambda: stages.ended("tokens", []))  # the step that was queued beyond the last token

    side.serve_ours(listen)


def upstream(folder):
    import soundfile
    import torch
    from transformers import WhisperFeatureExtractor, WhisperForConditionalGeneration

    torch.set_grad_enabled(False)
    model = WhisperForConditionalGeneration.from_pretrained(folder, dtype=torch.float32).eval()
    extractor = WhisperFeatureExtractor(feature_size=model.config.num_mel_bins)
    greedy = {"task": "transcribe", "return_timestamps": True, "force_unique_generate_call": True, "num_beams": 1}

    def work(laps):
        with laps.stage("encoder"):
            mel = extractor(soundfile.read(CLIP, dtype="float32")[0], sampling_rate=16_000, return_tensors="pt")
            encoded = model.model.encoder(mel.input_features)
        with laps.stage("tokens"):
            model.generate(encoder_outputs=encoded, **greedy)

    side.serve(work)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
