"""IndexTTS at full size, against Mizuoto. The weights are random, and both sides have encoded the voice already.

`VERSION` and `BEAMS` choose the work. mlx-audio has only version 1.5 with one beam, and joins in for that; it keeps its
own random weights, at the same shapes.
"""

import os
import sys
import tempfile
from pathlib import Path
from unittest import mock

from tests.benchmarks.peers import mlx_audio_side, side, staged
from tests.benchmarks.peers.staged import FRAMES, TEXT, all_frames

VERSION, BEAMS = os.environ.get("VERSION", "2.5"), int(os.environ.get("BEAMS", "3"))
CLIP = (24_000, "spanish")


def sides(folder, data):
    import mlx_engines
    from tests.models.indextts import twin as twins
    from tests.models.indextts.environment import INDEXTTS

    twin, bundle = (folder / f"indextts-{VERSION}" / name for name in ("twin", "bundle"))
    if not twin.exists():
        twins.write(twin, VERSION, full=True, data=data)
    if not bundle.exists():
        mlx_engines.convert("indextts", twin, output=bundle, quantize="fp32")
    found = {
        "ours": [sys.executable, "-m", __name__, "ours", bundle],
        "torch": [INDEXTTS.python(), "-m", __name__, "upstream", twin],
    }
    if (VERSION, BEAMS) == ("1.5", 1):
        library = mlx_audio_side.our_blas()
        found["mlx-audio"] = [mlx_audio_side.MLX_AUDIO.python(), "-m", __name__, "mlx_audio", twin, library]
    return found


def ours(bundle):
    from mlx_engines.runtime import blas

    blas.preload()
    import warnings

    import mlx_engines
    from tests.models.indextts.checks import audio_of, bias_stop

    warnings.filterwarnings("ignore", ".*was cut off")
    tts, options = mlx_engines.load(bundle), {"voice_sample": audio_of(CLIP), "beams": BEAMS, "max_tokens": FRAMES}
    bias_stop(tts, -100)
    side.serve_ours(lambda: tts.synthesize(TEXT, seed=1, **options))


def upstream(twin):
    import torch
    from mizuoto.runtime import engine as api
    from mizuoto.runtime.context import RequestContext
    from mizuoto_indextts import gpt

    from tests.models.indextts import reference

    model, watch, context = reference.load(twin, VERSION), staged.Stopwatch(), RequestContext("bench", seed=1)
    model.gpt.mel_head.bias.data[-1] = -100
    with tempfile.TemporaryDirectory() as scratch, torch.inference_mode():
        voice = api.VoiceSpec([api.Reference(reference.saved(scratch, "clip", CLIP))])
        voice.cache = model.prepare_voice(voice, Path(scratch), context).files
        # It would run these encoders for each request, and version 1.5 with no cache. Neither is held against it.
        for encoder in ("merge_emovec", "get_conditioning"):
            setattr(model.gpt, encoder, _once(getattr(model.gpt, encoder)))
        sampling = gpt.BeamSampling
        gpt.BeamSampling = lambda **settings: sampling(**settings | {"kv_cache": True})
        watch.stage(model.gpt.gpt, "forward", "prompt", lambda x, *more: more and x.shape[1] > 1)
        watch.stage(model.gpt, "latents", "latents", lambda _, __, codes, ___: all_frames(codes.shape[1]))
        if VERSION == "2.5":
            watch.stage(model.semantic_codec, "decode", "flow", lambda codes: all_frames(codes.shape[1]))
        if VERSION != "1.5":
            watch.stage(model.regulator, "forward", "flow")
            watch.stage(model.cfm, "inference", "flow")
        watch.stage(model.bigvgan, "forward", "vocoder")
        task = api.SynthesisTask(TEXT, "en", voice, params={"max_new_tokens": FRAMES}, options={"num_beams": BEAMS})
        watch.serve(lambda: list(model.synthesize(task, context)))


def _once(function):
    results = []

    def call(*arguments, **named):
        results[:] = results or [function(*arguments, **named)]
        return results[0]

    return call


def mlx_audio(twin, library=""):
    mx = mlx_audio_side.start(library)
    import yaml
    from mlx_audio.tts.models.indextts import indextts

    config = yaml.safe_load(Path(twin, "config.yaml").read_text())
    config["gpt"]["condition_module"]["input_size"] = 100
    with mock.patch.multiple(
        indextts, spm=mock.DEFAULT, huggingface_hub=mock.DEFAULT, BigVGANConditioning=mock.DEFAULT
    ):
        model = indextts.Model(config | {"bigvgan": None, "model_path": twin})
    mlx_audio_side.widen(model)
    model.mel_head.bias[-1] = -100
    prompt, watch = mx.random.normal((1, 45, config["gpt"]["model_dim"])), staged.Stopwatch(mx.eval)
    model.prepare_input_embedding = lambda *_: prompt
    watch.stage(type(model.gpt), "__call__", "prompt", lambda _, x, **__: x.shape[1] > 1)
    watch.stage(model, "bigvgan", "vocoder", lambda latents, _: all_frames(latents.shape[2] - 1), skip=True)
    sampler = indextts.make_sampler(temp=1, top_k=30, top_p=0.8)
    # Its first token comes with the prompt, and ours takes a step.
    watch.serve(lambda: list(model.generate(TEXT, None, mx.zeros((1, 1, 100)), max_tokens=FRAMES + 1, sampler=sampler)))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
