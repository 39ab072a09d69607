"""CosyVoice 3 at full size, against Mizuoto. The weights are random, and both sides have encoded the voice already.

With `FULL_ATTENTION=1`, our flow does the same work as the reference's, instead of keeping the voice's part.
"""

import itertools
import os
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from tests.benchmarks.peers import staged
from tests.benchmarks.peers.staged import FRAMES, TEXT, all_frames

CLIP, SAID = (24_000, "spanish"), "the boat is in"


def sides(folder, data):
    import mlx_engines
    from tests.models.cosyvoice import twin as twins
    from tests.support.others_environment import OTHERS

    twin, bundle = folder / "cosyvoice/twin", folder / "cosyvoice/bundle"
    if not twin.exists():
        twins.write(twin, full=True, data=data)
    if not bundle.exists():
        mlx_engines.convert("cosyvoice", twin, output=bundle, quantize="fp32")
    return {
        "ours": [sys.executable, "-m", __name__, "ours", bundle],
        "torch": [OTHERS.python(), "-m", __name__, "upstream", twin],
    }


def ours(bundle):
    from mlx_engines.runtime import blas

    blas.preload()
    from tests.models.cosyvoice.checks import audio_of
    from tests.support.loop import exactly

    voice = {"voice_sample": audio_of(CLIP), "voice_text": SAID}
    with exactly(FRAMES):
        staged.serve_ours(bundle, 960, full_attention=bool(os.environ.get("FULL_ATTENTION")), **voice)


def upstream(twin):
    import torch
    from mizuoto.runtime import engine as api
    from mizuoto.runtime.context import RequestContext

    from tests.models.cosyvoice import reference

    with ExitStack() as patches, tempfile.TemporaryDirectory() as scratch, torch.inference_mode():
        model, watch, context = reference.load(twin, patches), staged.Stopwatch(), RequestContext("bench", seed=1)
        voice = api.VoiceSpec([api.Reference(reference.saved(scratch, "clip", CLIP), SAID)])
        voice.cache = model.prepare_voice(voice, Path(scratch), context).files
        tokens, model.llm.stop_token_ids = model.llm.inference, []
        model.llm.inference = lambda *a: (token % 6561 for token in itertools.islice(tokens(*a), FRAMES))
        watch.stage(model.llm.llm, "step", "prompt", lambda x, _: x.shape[1] > 1)
        watch.stage(model.flow, "inference", "flow", lambda tokens, *_, **__: all_frames(tokens.shape[1]))
        watch.stage(model.hift, "inference", "vocoder")
        task = api.SynthesisTask(TEXT, "en", voice, params={"text_normalization": False})
        watch.serve(lambda: list(model.synthesize(task, context)))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
