"""Fish at full width and reduced depth, against mizuoto-fishspeech and mlx-audio. The weights are random.

A frame passes through 12 layers instead of 76. The peers also score the whole vocabulary for each frame, so that is
cut in the same proportion.
"""

import sys
from pathlib import Path
from unittest import mock

from tests.benchmarks.peers import mlx_audio_side, staged
from tests.benchmarks.peers.staged import FRAMES, ROWS, TEXT, all_frames

WORDS = 20_480  # with the codes and control tokens, 12/76 of the release's vocabulary


def sides(folder, data):
    from safetensors.numpy import save_file

    from tests.models.fish import twin as twins
    from tests.support.others_environment import OTHERS

    def write(twin):
        tokens, merges = twins._vocabulary(None)
        tokens |= {f"unused {i}": i for i in range(len(tokens), WORDS)}
        with mock.patch.object(twins, "_vocabulary", lambda _: (tokens, merges)):
            twins.write(twin, "shallow", full=True, data=True, stop_gain=0)
        shapes = twins.codec_shapes(twins.codec_sizes(full=True))
        decoder = {name: twins.value(name, shape) for name, shape in shapes.items() if not name.startswith("encoder")}
        (twin / "mlx-audio").mkdir(exist_ok=True)
        save_file(decoder, twin / "mlx-audio" / "codec.safetensors")

    return staged.commands(__name__, "fish", folder, write, OTHERS)


def ours(bundle):
    staged.serve_ours(bundle, 2048, max_frames=FRAMES)


def upstream(twin):
    import torch
    from mizuoto.text.tokenize.bpe import load_bpe
    from mizuoto_fishspeech import generate

    from tests.models.fish.reference import load_codec, load_model

    twin, watch = Path(twin), staged.Stopwatch()
    codec = load_codec(twin, full=True)
    del codec.encoder
    model, tokenizer = load_model(twin), load_bpe(twin)
    watch.stage(model, "forward_generate", "prompt", lambda x, *_, **__: x.shape[-1] > 1)
    watch.stage(codec, "from_indices", "codec", lambda codes: all_frames(codes.shape[-1]))

    def speak():
        # It drops its last frame. That one is put back, so that it makes no more than the others.
        sampling = generate.Sampling(max_new_tokens=FRAMES)
        (codes,) = generate.generate_long(
            model, tokenizer, TEXT, [], [], sampling, 200, torch.Generator(), lambda: None
        )
        codec.from_indices(torch.cat([codes, codes[:, -1:]], dim=1)[None])

    with torch.inference_mode():
        watch.serve(speak)


def mlx_audio(twin, blas):
    mx = mlx_audio_side.start(blas)
    from mlx_audio.codec.models.fish_s1_dac import DAC
    from mlx_audio.tts.utils import load_model

    codec = DAC.from_pretrained(f"{twin}/mlx-audio")
    watch = staged.Stopwatch(lambda result: mx.eval(getattr(result, "logits", result)))
    del codec.encoder
    with mock.patch.object(DAC, "from_pretrained", lambda _: codec):
        model = load_model(Path(twin), lazy=True)
    mlx_audio_side.widen(model.model)
    watch.stage(type(model.model), "__call__", "prompt", lambda _, x, **__: x.shape[-1] > 1)
    skip = FRAMES > mlx_audio_side.MOST_VOCODED
    watch.stage(type(model), "_decode_codes", "codec", lambda _, codes: all_frames(codes.shape[1]), skip)
    watch.stage(type(model), "_decode_codes_batch", "codec", lambda _, rows: all_frames(rows[0].shape[1]), skip)
    generate, text = (model.batch_generate, [TEXT] * ROWS) if ROWS > 1 else (model.generate, TEXT)
    watch.serve(lambda: list(generate(text, max_tokens=FRAMES, temperature=0.8, top_p=0.8)))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
