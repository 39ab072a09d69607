"""English Chatterbox, with its built-in voice, against chatterbox-tts and mlx-audio. The weights are random."""

import shutil
import sys
from pathlib import Path

from tests.benchmarks.peers import mlx_audio_side, staged
from tests.benchmarks.peers.staged import FRAMES, TEXT, all_frames


def sides(folder, data):
    import numpy as np

    from mlx_engines.converters.formats.torch_file import read_torch, state_dict
    from tests.models.chatterbox import twin as twins
    from tests.models.chatterbox.environment import CHATTERBOX

    def write(twin):
        twins.write(twin, full=True)
        staged.zero_rows(twin / "t3_cfg.safetensors", "speech_head.weight", slice(6561, None))
        shutil.copy(next(CHATTERBOX.python().parents[1].glob("lib/*/site-packages/perth/**/perth_net_*.tar")), twin)
        voice = state_dict(read_torch(twin / "conds.pt"))
        np.savez(twin / "conds.npz", **{name: tensor.read() for name, tensor in voice.items()})

    return staged.commands(__name__, "chatterbox", folder, write, CHATTERBOX)


def ours(bundle):
    staged.serve_ours(bundle, 960, max_tokens=FRAMES)


def upstream(twin):
    from chatterbox.tts import ChatterboxTTS

    model, watch = ChatterboxTTS.from_local(twin, "cpu"), staged.Stopwatch()
    tokens = model.t3.inference
    model.t3.inference = lambda **given: tokens(**given | {"max_new_tokens": FRAMES})
    watch.stage(model.t3.tfmr, "forward", "prompt", lambda **given: given["inputs_embeds"].shape[1] > 1)
    watch.stage(model.s3gen.flow, "inference", "flow", lambda **given: all_frames(given["token"].shape[1]))
    watch.stage(model.s3gen.mel2wav, "inference", "vocoder")
    watch.stage(model.watermarker, "apply_watermark", "watermark")
    watch.serve(lambda: model.generate(TEXT))


def mlx_audio(twin, blas):
    assert staged.ROWS == 1, "mlx-audio does not batch Chatterbox"
    mx = mlx_audio_side.start(blas)
    from mlx_audio.tts.models.chatterbox.chatterbox import Conditionals, Model, T3Cond

    # Its own loader would download a speech tokenizer, which only cloning needs.
    model, watch = Model(), staged.Stopwatch(mx.eval)
    for part, file in (("t3", "t3_cfg"), ("s3gen", "s3gen")):
        tensors = {f"{part}.{name}": value for name, value in mx.load(f"{twin}/{file}.safetensors").items()}
        model.load_weights(model.sanitize(tensors))
    model._init_text_tokenizers(Path(twin))
    mlx_audio_side.widen(model)
    voice = {"t3": {}, "gen": {"prompt_feat_len": None}}
    for name, value in mx.load(f"{twin}/conds.npz").items():
        part, field = name.split(".")
        voice[part][field] = value
    conds = Conditionals(T3Cond(**voice["t3"]), voice["gen"])
    watch.stage(
        type(model.t3.tfmr.model), "__call__", "prompt", lambda _, **given: given["input_embeddings"].shape[1] > 1
    )
    watch.stage(type(model.s3gen.flow), "inference", "flow", lambda _, **given: all_frames(given["token"].shape[1]))
    watch.stage(type(model.s3gen.mel2wav), "inference", "vocoder", skip=FRAMES > mlx_audio_side.MOST_VOCODED)
    watch.serve(lambda: list(model.generate(TEXT, conds=conds, exaggeration=0.5, max_new_tokens=FRAMES)))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
