"""OmniVoice against its own package and mlx-audio, from text and a clip that each side has heard already.

The weights are random. The variables CLIP, FRAMES and STEPS name another clip of the parity tests than the short one,
other than 75 frames, and other than 2 rounds of unmasking. Each round is the same work.
LAYERS takes less memory: it gives that many layers at full width, and a small text embedding.
"""

import json
import os
import sys
from pathlib import Path
from unittest import mock

from tests.benchmarks.peers import mlx_audio_side, side
from tests.benchmarks.peers.staged import TEXT, Stopwatch

CLIP = os.environ.get("CLIP") or "loud"
STEPS = int(os.environ.get("STEPS") or 2)
FRAMES = int(os.environ.get("FRAMES") or 75)
LAYERS = int(os.environ.get("LAYERS") or 0)
OPTIONS = {"steps": STEPS, "duration": (FRAMES + 0.5) / 25, "language": "en"}


def sides(folder, data):
    import mlx_engines
    from mlx_engines.models.omnivoice.waveform import prepared
    from tests.models.omnivoice import cases
    from tests.models.omnivoice import twin as twins
    from tests.models.omnivoice.environment import OMNIVOICE

    def config(full, words, released=twins.config):
        own = released(full, words)
        own["llm_config"] |= {"num_hidden_layers": LAYERS, "vocab_size": max(words, 2048)} if LAYERS else {}
        return own

    twin, bundle = (folder / "omnivoice" / f"{name}{LAYERS or ''}" for name in ("twin", "bundle"))
    if not bundle.exists():
        with mock.patch.object(twins, "config", config):
            twins.write(twin, full=True, data=data)
        mlx_engines.convert("omnivoice", twin, output=bundle, quantize="fp32")
    voice = cases.write_clip(CLIP, twin), cases.TRANSCRIPTS[CLIP]
    heard = len(prepared(mlx_engines.read_audio(voice[0]), cases.RATE, 960)[0]) // 960
    peer = mlx_audio_side.MLX_AUDIO.python()
    return {
        "ours": [sys.executable, "-m", __name__, "ours", bundle, *voice],
        "torch": [OMNIVOICE.python(), "-m", __name__, "upstream", twin, *voice],
        "mlx-audio": [peer, "-m", __name__, "mlx_audio", twin, heard, voice[1], mlx_audio_side.our_blas()],
    }


def ours(bundle, clip, transcript):
    import mlx_engines

    tts = mlx_engines.load(bundle)
    voice = {"voice_sample": mlx_engines.read_audio(clip), "voice_text": transcript}
    side.serve_ours(lambda: tts.synthesize(TEXT, seed=1, **OPTIONS, **voice))


def upstream(twin, clip, transcript):
    from tests.models.omnivoice import upstream as package

    model, watch = package.load(twin), Stopwatch()
    voice = model.create_voice_clone_prompt(clip, transcript)
    watch.stage(model, "_decode_and_post_process", "vocoder")
    watch.serve(lambda: package.speak(model, TEXT, OPTIONS, voice_clone_prompt=voice))


def mlx_audio(twin, heard, transcript, blas):
    """Its rounds alone, after as many frames as the clip has: on Linux, its codec takes seconds a frame."""
    mx = mlx_audio_side.start(blas)
    from mlx_audio.tts.models.omnivoice.config import OmniVoiceConfig
    from mlx_audio.tts.models.omnivoice.generation import iterative_unmask
    from mlx_audio.tts.models.omnivoice.omnivoice import Model
    from transformers import AutoTokenizer

    model = Model(OmniVoiceConfig.from_dict(json.loads(Path(twin, "config.json").read_text())))
    model.load_weights(list(model.sanitize(mx.load(f"{twin}/model.safetensors")).items()))
    mlx_audio_side.widen(model)
    ids = model._tokenize_style_and_text(TEXT, "en", "None", AutoTokenizer.from_pretrained(twin), True, transcript)
    inputs = model._prepare_inference_inputs(
        *ids, FRAMES, mx.zeros((int(heard), model.config.num_audio_codebook), mx.int32)
    )

    def work(laps):
        laps["partial"] = 0
        with laps.stage("tokens"):
            mx.eval(iterative_unmask(model, *inputs.values(), FRAMES, STEPS))

    side.serve(work)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
