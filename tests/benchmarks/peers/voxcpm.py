"""VoxCPM 2 at full width and a quarter of each stack's depth, against upstream and mlx-audio, on random weights."""

import sys
from pathlib import Path

from tests.benchmarks.peers import mlx_audio_side, staged
from tests.benchmarks.peers.staged import FRAMES, TEXT, all_frames


def sides(folder, data):
    from safetensors.numpy import save_file

    from tests.models.voxcpm import twin as twins
    from tests.models.voxcpm.environment import VOXCPM

    def write(twin):
        config = twins.shallow(twins.config_of("2", full=True)) | {"model_type": "voxcpm2"}
        twins.write(twin, "2", reluctance=twins.NEVER_STOPS, config=config)
        vae = {f"audio_vae.{name}": tensor for name, tensor in twins.vae_layout(config, "2").items()}
        save_file(vae, twin / "mlx-audio.safetensors")  # it has no torch, and reads every such file

    return staged.commands(__name__, "voxcpm", folder, write, VOXCPM)


def ours(bundle):
    staged.serve_ours(bundle, 7680, max_frames=FRAMES)


def upstream(twin):
    from tests.models.voxcpm.reference import load

    pipeline, watch = load(twin), staged.Stopwatch()
    model = pipeline.tts_model
    for stack in (model.base_lm, model.residual_lm):
        watch.stage(stack, "forward", "prompt")
    watch.stage(model.feat_encoder, "forward", "prompt", lambda patches: patches.shape[1] > 1)
    watch.stage(model.audio_vae, "decode", "codec", lambda latents: all_frames(latents.shape[-1] // 4))
    watch.serve(lambda: pipeline.generate(TEXT, max_len=FRAMES, retry_badcase=False))


def mlx_audio(twin, blas):
    mx = mlx_audio_side.start(blas)
    from mlx_audio.tts.utils import load_model

    model, watch = load_model(Path(twin), lazy=True), staged.Stopwatch(mx.eval)
    mlx_audio_side.widen(model)
    watch.stage(type(model.base_lm), "__call__", "prompt", lambda _, *given, **named: bool(given))
    watch.stage(type(model.feat_encoder), "__call__", "prompt", lambda _, patches: patches.shape[1] > 1)
    skip = FRAMES > mlx_audio_side.MOST_VOCODED
    watch.stage(type(model.audio_vae), "decode", "codec", lambda _, latents: all_frames(latents.shape[1] // 4), skip)
    watch.serve(lambda: list(model.generate(TEXT, max_tokens=FRAMES)))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
