"""F5-TTS against its own package, from text and a clip that each side has heard already.

The weights are random. The variables MODEL, CLIP and STEPS name another variant than v1-base, another clip of the
parity tests than the short one, and other than 2 steps of the flow. Each step is the same work.
"""

import json
import os
import sys
from unittest import mock

from tests.benchmarks.peers import side
from tests.benchmarks.peers.staged import TEXT, Stopwatch
from tests.models.f5_tts import cases

VARIANT = os.environ.get("MODEL") or "v1-base"
CLIP = os.environ.get("CLIP") or "loud"
STEPS = int(os.environ.get("STEPS") or 2)
TRANSCRIPT = next(transcript for clip, transcript, *_ in cases.SPEECH.values() if clip == CLIP)


def sides(folder, data):
    import mlx_engines
    from tests.models.f5_tts import twin as twins
    from tests.models.f5_tts.comparison import job_of
    from tests.support.others_environment import OTHERS

    twin, bundle = folder / "f5-tts" / VARIANT, folder / "f5-tts" / f"{VARIANT}-bundle"
    if not bundle.exists():
        twins.write(twin, VARIANT, full=True, data=data)
        mlx_engines.convert("f5-tts", twin, output=bundle, quantize="fp32")
    clip = cases.write_clip(CLIP, twin)
    return {
        "ours": [sys.executable, "-m", __name__, "ours", bundle, clip],
        "torch": [OTHERS.python(), "-m", __name__, "upstream", json.dumps(job_of(twin, VARIANT, full=True)), clip],
    }


def ours(bundle, clip):
    import mlx_engines

    tts = mlx_engines.load(bundle)
    voice = {"voice_sample": mlx_engines.read_audio(clip), "voice_text": TRANSCRIPT}
    side.serve_ours(lambda: tts.synthesize(TEXT, seed=1, steps=STEPS, **voice))


def upstream(job, clip):
    from tests.models.f5_tts import upstream as package

    (model, vocoder), watch = package.load(json.loads(job)), Stopwatch()
    watch.stage(model, "sample", "flow")
    watch.stage(vocoder, "decode", "vocoder")
    with mock.patch.object(package.utils_infer, "print", create=True):
        watch.serve(lambda: package.speak(model, vocoder, clip, TRANSCRIPT, TEXT, {"steps": STEPS}))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
