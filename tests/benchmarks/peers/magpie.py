"""Magpie v2602, with guidance, the prior and the local transformer, against NeMo with its cache on.

The weights are random, and neither side may stop before the last frame.
"""

import os
import sys
import tempfile
from dataclasses import replace

from tests.benchmarks.peers import staged
from tests.benchmarks.peers.staged import FRAMES, TEXT, all_frames


def sides(folder, data):
    import mlx_engines
    from tests.models.magpie import twin as twins
    from tests.support.environments import NEMO

    twin, bundle = folder / "magpie" / "twin", folder / "magpie" / "bundle"
    if not twin.exists():
        twin.mkdir(parents=True)
        twins.write(twin, full=True, data=data)
    if not bundle.exists():
        mlx_engines.convert("magpie", twin / twins.MODEL, output=bundle, quantize="fp32")
    return {
        "ours": [sys.executable, "-m", __name__, "ours", bundle],
        "torch": [NEMO.python(), "-m", __name__, "upstream", twin / twins.MODEL, twin / twins.CODEC],
    }


def ours(bundle):
    staged.serve_ours(bundle, 1024, language="en", min_frames=FRAMES, max_frames=FRAMES)


def upstream(path, codec):
    from tests.support.environments import NEMO

    os.environ.update({**NEMO.variables, **os.environ})
    import torch

    from tests.models.magpie import reference

    torch.set_grad_enabled(False)
    reference.logging.setLevel(reference.logging.CRITICAL)
    with tempfile.TemporaryDirectory() as byt5:
        reference.ByT5Tokenizer().save_pretrained(byt5)
        model = reference.restore(path, codec, byt5)
    model.inference_parameters = replace(
        model.inference_parameters, min_generated_frames=FRAMES, max_decoder_steps=FRAMES
    )
    watch, unstarted = staged.Stopwatch(), []
    watch.stage(model.encoder, "forward", "prompt")
    # Its first step takes the speaker's context along.
    watch.stage(model.decoder, "forward", "prompt", lambda *_, **__: bool(unstarted) and unstarted.pop())
    watch.stage(model._codec_helper, "codes_to_audio", "codec", lambda codes, *_: all_frames(codes.shape[2]))

    def speak():
        unstarted.append(True)
        model.decoder.reset_cache(use_cache=True)
        model.do_tts(TEXT, "en", use_cfg=True, speaker_index=0)

    watch.serve(speak)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
