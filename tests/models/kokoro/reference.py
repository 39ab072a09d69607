"""Runs in the reference's environment. The first argument names a function, which takes the others."""

import json
import os
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import torch

from tests.models.kokoro import cases

sys.path.append(os.environ.get("SPACY_TAGGER", ""))

import kokoro
from kokoro import istftnet

REPO = "hexgrad/Kokoro-82M"
CODES = {"en-US": "a", "en-GB": "b", "es": "e", "fr": "f", "hi": "h", "it": "i", "ja": "j", "pt-BR": "p", "zh": "z"}


def load(folder):
    """Upstream's model. Its decoder's widths are in its code, so a small twin gets narrower blocks of its classes."""
    checkpoint = Path(folder, "kokoro-v1_0.pth")
    saved = torch.load(checkpoint, weights_only=True)

    def decoder(**settings):
        own, style = istftnet.Decoder(**settings), settings["style_dim"]
        shape = {name.removeprefix("module."): value.shape for name, value in saved["decoder"].items()}
        if shape["encode.conv1.weight_v"][0] != 1024:
            blocks = [
                istftnet.AdainResBlk1d(*shape[f"{name}.conv1.weight_v"][1::-1], style, upsample=block.upsample_type)
                for name, block in own.named_modules()
                if isinstance(block, istftnet.AdainResBlk1d)
            ]
            own.encode, own.decode = blocks[0], torch.nn.ModuleList(blocks[1:])
            own.asr_res[0] = istftnet.weight_norm(torch.nn.Conv1d(*shape["asr_res.0.weight_v"][1::-1], 1))
        return own

    with mock.patch.object(kokoro.model, "Decoder", decoder):
        model = kokoro.KModel(REPO, str(Path(folder, "config.json")), str(checkpoint)).eval()
    # Its own loading is loose.
    given = {f"{part}.{name.removeprefix('module.')}" for part, state in saved.items() for name in state}
    assert given == {name for name in model.state_dict() if ".norm.weight" not in name and ".norm.bias" not in name}
    return model


def given_noise():
    generator = np.random.default_rng(cases.NOISE_SEED)
    return mock.patch.object(torch, "randn_like", lambda x: torch.tensor(generator.standard_normal(x.shape, "f")).to(x))


def watch(model, run):
    """What `run` returns, and each stage's input and output meanwhile, channels last."""
    found, predictor, generator = {}, model.predictor, model.decoder.generator
    watched = {
        model.bert: lambda x, y: {"ids": x[0], "bert": y},
        predictor.text_encoder: lambda x, y: {"style": x[1], "states": y},
        predictor.duration_proj: lambda x, y: {"durations": y.sigmoid().sum(-1)},
        predictor.F0_proj: lambda x, y: {"pitch": y.mT},
        predictor.N_proj: lambda x, y: {"energy": y.mT},
        model.text_encoder: lambda x, y: {"text": y.mT},
        generator.m_source: lambda x, y: {"source": y[0][..., 0]},
        generator.noise_convs[0]: lambda x, y: {"spectrum": x[0].mT},
        generator: lambda x, y: {"latents": x[0].mT, "timbre": x[1], "audio": y[0]},
    }
    hooks = [
        module.register_forward_hook(lambda _, x, y, note=note: found.update(note(x, y)))
        for module, note in watched.items()
    ]
    with given_noise():
        result = run()
    for hook in hooks:
        hook.remove()
    return result, found


def in_float64(wide, narrow, frames):
    """Each stage again from float32's inputs, and last the audio with the source's spectrum from float64 too."""
    given = {name: value.double() for name, value in narrow.items()}
    generator, pitch = wide.decoder.generator, given["pitch"][..., 0]
    repeated = {name: given[name].repeat_interleave(frames, dim=1).mT for name in ("states", "text")}
    found = {"pitch": wide.predictor.F0Ntrain(repeated["states"], given["style"])[0][..., None]}
    decode = lambda: wide.decoder(repeated["text"], pitch, given["energy"][..., 0], given["timbre"])  # noqa: E731
    _, own = watch(wide, decode)
    with mock.patch.object(generator.stft, "transform", lambda _: given["spectrum"].mT.chunk(2, dim=1)):
        found["audio"] = generator(given["latents"].mT, given["timbre"], pitch)[0]
    return found | {"source": own["source"], "free audio": own["audio"]}


@torch.no_grad()
def stages(folder, text, out):
    model, found = load(folder), {}
    wide = load(folder).double()
    wide.decoder.generator.stft.window = torch.hann_window(wide.decoder.generator.post_n_fft, dtype=torch.float64)
    pipelines = {code: kokoro.KPipeline(code, REPO, model) for code in "ab"}
    for name, (voice, speed) in cases.REQUESTS.items():
        files = ",".join(f"{folder}/voices/{own}.pt" for own in voice.split(","))
        (result,), own = watch(model, lambda: list(pipelines[voice[0]](text, files, speed)))  # noqa: B023
        own["frames"] = result.pred_dur
        if name == "plain":
            own |= {f"float64 {key}": value for key, value in in_float64(wide, own, result.pred_dur).items()}
        else:
            own = {key: own[key] for key in ("ids", "frames", "spectrum", "audio")}
        narrowed = {key: value.float() if value.is_floating_point() else value for key, value in own.items()}
        found |= {f"{name} {key}": value.numpy() for key, value in narrowed.items()}
    np.savez(out, **found)


def phonemes(out, source=None):
    texts = json.loads(Path(source).read_text()) if source else cases.sentences()
    found = {}
    for language, sentences in texts.items():
        read = kokoro.KPipeline(CODES[language], REPO, model=False).g2p
        found[language] = [read(sentence)[0] for sentence in sentences]
    Path(out).write_text(json.dumps(found, ensure_ascii=False, indent=0) + "\n", "utf-8")


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
