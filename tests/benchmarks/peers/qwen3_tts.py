"""Qwen3-TTS 0.6B, with a preset voice, against qwen-tts and mlx-audio. The weights are random."""

import sys
from pathlib import Path

from tests.benchmarks.peers import mlx_audio_side, staged
from tests.benchmarks.peers.staged import FRAMES, ROWS, TEXT, all_frames


def sides(folder, data):
    from tests.models.qwen3_tts import twin as twins
    from tests.support.others_environment import OTHERS

    def write(twin):
        twins.write(twin, full=True, data=data)
        staged.zero_rows(twin / "model.safetensors", "talker.codec_head.weight", slice(2048, None))

    return staged.commands(__name__, "qwen3-tts", folder, write, OTHERS)


def ours(bundle):
    staged.serve_ours(bundle, 1920, voice="ryan", language="en", max_frames=FRAMES)


def upstream(twin):
    import torch
    from qwen_tts import Qwen3TTSModel

    tts, watch = Qwen3TTSModel.from_pretrained(twin, dtype=torch.float32), staged.Stopwatch()
    watch.stage(tts.model.talker.model, "forward", "prompt", lambda **given: given["inputs_embeds"].shape[1] > 1)
    watch.stage(tts.model.speech_tokenizer, "decode", "codec", lambda takes: all_frames(len(takes[0]["audio_codes"])))
    # Its last step completes no frame.
    watch.serve(lambda: tts.generate_custom_voice(TEXT, "ryan", "english", max_new_tokens=FRAMES + 1))


def mlx_audio(twin, blas):
    mx = mlx_audio_side.start(blas)
    from mlx_audio.tts.utils import load_model

    model, watch = load_model(Path(twin), lazy=True), staged.Stopwatch(mx.eval)
    mlx_audio_side.widen(model.talker)
    watch.stage(type(model.talker), "__call__", "prompt", lambda _, x, **__: x.shape[1] > 1)
    skip = FRAMES > mlx_audio_side.MOST_VOCODED
    watch.stage(type(model.speech_tokenizer), "decode", "codec", lambda _, codes: all_frames(codes.shape[1]), skip)
    watch.stage(type(model), "_decode_generated_codes", "codec", lambda _, codes: all_frames(len(codes)), skip)
    if ROWS > 1:
        batch = {"texts": [TEXT] * ROWS, "voices": ["ryan"] * ROWS, "lang_code": "english", "max_tokens": FRAMES}
        watch.serve(lambda: list(model.batch_generate(**batch)))
    else:
        watch.serve(lambda: list(model.generate_custom_voice(TEXT, "ryan", "english", max_tokens=FRAMES)))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
