"""GPT-SoVITS against Mizuoto, from phones and a three-second clip that each side has heard already.

The weights are random. The variable MODEL names a version other than v2Pro. A frame is one semantic token.
"""

import json
import os
import sys
from itertools import count
from unittest import mock

from tests.benchmarks.peers import side
from tests.benchmarks.peers.staged import FRAMES, all_frames
from tests.models.gpt_sovits import cases

VERSION = os.environ.get("MODEL") or "v2Pro"
TRANSCRIPT, TEXT = ((cases.tokens(seed, 30) % 300).tolist() for seed in (1, 2))


def sides(folder, data):
    import mlx_engines
    from mlx_engines.converters.models.gpt_sovits.pairs import locate
    from tests.models.gpt_sovits import twin as twins
    from tests.support.others_environment import OTHERS

    root = folder / "gpt-sovits"
    twin, bundle = root / VERSION, root / f"{VERSION}-bundle"
    if not twin.exists():
        twins.write(twin, VERSION, full=True, data=data, root=root)
    if not bundle.exists():
        mlx_engines.convert("gpt-sovits", twin, output=bundle, quantize="fp32")
    return {
        "ours": [sys.executable, "-m", __name__, "ours", bundle],
        "torch": [OTHERS.python(), "-m", __name__, "upstream", json.dumps(locate(twin), default=str)],
    }


def ours(bundle):
    import mlx_engines
    from mlx_engines.g2p.models.gpt_sovits import GptSovitsTokenizer, PhoneTokens, Span

    tts = mlx_engines.load(bundle)
    known, new = (PhoneTokens(tuple(ids), "", spans=(Span(len(ids)),)) for ids in (TRANSCRIPT, TEXT))
    voice = {"voice_sample": mlx_engines.Audio(cases.clip(), cases.RATE), "voice_text": "The words of the clip."}
    with (
        mock.patch.object(GptSovitsTokenizer, "encode", return_value=new),
        mock.patch.object(GptSovitsTokenizer, "encode_transcript", return_value=known),
        mock.patch("mlx_engines.models.gpt_sovits.tokens._FEWEST_TOKENS", FRAMES),  # a twin ends as soon as it may
    ):
        side.serve_ours(lambda: all_frames(round(tts.synthesize("Text.", seed=1, **voice).duration * 25)))


def upstream(files):
    import librosa
    import numpy as np
    import torch

    from tests.benchmarks.peers.staged import Stopwatch
    from tests.models.gpt_sovits.reference import Reference, audio, sovits_v3, t2s, tensor

    torch.set_grad_enabled(False)
    model, clip, watch = Reference(json.loads(files), VERSION, full=True), cases.clip(), Stopwatch()
    samples = np.pad(librosa.resample(clip, orig_sr=cases.RATE, target_sr=16000), (0, 9600))
    prompt = model.sovits.extract_latent(model.hubert(tensor(samples)[None]).last_hidden_state.transpose(1, 2))[0]
    spectrum, speaker = model.listen(clip)
    features, phones = model.features([(len(TRANSCRIPT + TEXT),)]).T[None], torch.tensor([TEXT])
    watch.stage(model.gpt, "_prompt", "prompt")
    if model.has_flow:
        mel = sovits_v3.reference_mel(audio.resample(tensor(clip)[None], cases.RATE, 32000))
        known = sovits_v3.Prompt(prompt[0], TRANSCRIPT, spectrum, mel)
        watch.stage(sovits_v3, "_prompt_features", "encoder")
        watch.stage(model.sovits, "decode_encp", "encoder", lambda codes, *_: codes.shape[-1] == FRAMES)
        watch.stage(model.sovits.cfm, "inference", "flow") if VERSION == "v4" else watch.stage(
            sovits_v3, "synthesize_v5_mel", "flow"
        )
        watch.stage(model.vocoder, "forward", "vocoder")
    else:
        watch.stage(model.sovits, "reference_embedding", "encoder")
        watch.stage(model.sovits, "_prior", "encoder")
        watch.stage(model.sovits.flow, "forward", "vocoder")
        watch.stage(model.sovits.dec, "forward", "vocoder")

    def speak():
        steps = count()

        def bar_the_end(_layer, _inputs, logits):
            if next(steps) < FRAMES:
                logits[:, -1] = -torch.inf

        with model.gpt.ar_predict_layer.register_forward_hook(bar_the_end):
            tokens, made = next(
                model.gpt.infer_naive(torch.tensor([TRANSCRIPT + TEXT]), prompt, features, t2s.Sampling(), None)
            )
        all_frames(made)
        tokens = tokens[None, :, -made:].long()
        if model.has_flow:
            sovits_v3.vocoder_synthesis(model.sovits, model.vocoder, known, tokens, phones)
        else:
            model.sovits.decode(tokens, phones, [spectrum], sv_emb=[speaker])

    watch.serve(speak)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
