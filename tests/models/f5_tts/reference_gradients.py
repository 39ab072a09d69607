"""`f5-tts`'s training pass, without its dropout. Each argument is a job, as JSON."""

import json
import sys
import tempfile
from unittest import mock

import numpy as np
import torch

from tests.models.f5_tts import cases, upstream
from tests.support.training_reference import seconds_of, sketch


def inputs(clip, text):
    """The mel frames as its dataset makes them, and the text as its preparation does."""
    from f5_tts.model.dataset import CustomDataset

    with tempfile.TemporaryDirectory() as folder:
        row = {"audio_path": str(cases.write_clip(clip, folder)), "text": text, "duration": 1}
        mel = CustomDataset([row])[0]["mel_spec"]
    return mel.T[None], upstream.utils_infer.convert_char_to_pinyin([text])


def gradients(model):
    mel, text = inputs("loud", cases.TRANSCRIPT)
    out = {}
    for name, chances in cases.DROPS.items():
        model.zero_grad()
        torch.manual_seed(len(name))
        with (
            mock.patch("f5_tts.model.cfm.random", side_effect=chances),
            mock.patch.object(torch, "randn_like", lambda x: torch.from_numpy(cases.values(3, *x.shape))),
            mock.patch.object(model.transformer, "forward", wraps=model.transformer.forward) as forward,
        ):
            (loss := model(mel, text)[0]).backward()
        given = forward.call_args.kwargs
        own = sketch(loss.item(), {name: p.grad.numpy() for name, p in model.named_parameters()}, entries=6)
        own |= {"time": given["time"][0], "masked": (given["cond"][0] == 0).all(-1), "ids": given["text"][0]}
        own |= {"drops_audio": given["drop_audio_cond"], "drops_text": given["drop_text"]}
        out |= {f"{name}/{key}": value for key, value in own.items()}
    return out | {"chances": [*model.frac_lengths_mask, model.audio_drop_prob, model.cond_drop_prob]}


def seconds(model):
    """A step of full training; and one of LoRA, which upstream lacks, at its least: gradients that change nothing."""
    mel, text = torch.from_numpy(cases.values(3, 1, cases.TIMED, 100)), torch.tensor([cases.IDS])
    optimizer = torch.optim.AdamW(model.parameters(), 1e-5, fused=True)

    def step():
        model(mel, text)[0].backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimizer.step()
        optimizer.zero_grad()

    full = seconds_of(step)
    model.requires_grad_(False).transformer.input_embed.conv_pos_embed.conv1d[2].bias.requires_grad_()
    return {"full": full, "lora": seconds_of(step)}


if __name__ == "__main__":
    sys.modules["datasets"] = mock.Mock()  # for the corpora on the hub
    for job in map(json.loads, sys.argv[1:]):
        model = upstream.load(job)[0]
        with torch.enable_grad():
            outputs = {"gradients": gradients, "seconds": seconds}[job["command"]](model)
        np.savez(job["out"], **{name: np.asarray(value) for name, value in outputs.items()})
