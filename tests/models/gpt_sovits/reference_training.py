"""`python -m tests.models.gpt_sovits.reference_training FILES EXAMPLE OUT`: Mizuoto's training pass for v5's DiT.

FILES is JSON, by role. EXAMPLE is an npz file of a clip's tokens, phones, voice and mel frames.
"""

import json
import sys
from unittest import mock

import numpy as np
import torch
from mizuoto.engines.gptsovits import s2_lora

from tests.models.gpt_sovits import cases
from tests.models.gpt_sovits.reference import Reference, given_noise, tensor
from tests.support.training_reference import sketch


def gradients(model, example):
    time, known, _ = cases.DRAWS["plain"]
    tokens, phones = (tensor(example[name]).long()[None] for name in ("tokens", "phones"))
    mel, voice = (tensor(example[name]).transpose(1, 2) for name in ("mel", "voice"))
    frames, unread = 2 * tokens.shape[1], torch.zeros(1, 768, 2)
    lengths = [torch.tensor([length]) for length in (frames, phones.shape[1], mel.shape[2])]
    uniform = [torch.tensor([(known + 0.5) / (mel.shape[2] * 2 / 3)]), torch.tensor([time])]
    with (
        given_noise(),
        mock.patch.object(torch, "randn_like", lambda x, **_: torch.randn(x.shape)),
        mock.patch.object(torch, "rand", side_effect=uniform),
        mock.patch.object(s2_lora, "DIT_DROPOUT", 0),
        mock.patch.object(s2_lora.M, "style_encoder_forward", return_value=voice),
        mock.patch.object(model.quantizer, "encode", return_value=tokens[None]),
    ):
        loss = s2_lora.lora_forward(model, unread, unread, mel, lengths[0], phones, *lengths[1:], False, None)
    loss.backward()
    return sketch(loss.item(), {name: p.grad.numpy() for name, p in model.named_parameters() if p.grad is not None}, 6)


if __name__ == "__main__":
    files, example, out = sys.argv[1:]
    sovits = Reference(json.loads(files), "v5turbo", False).sovits.requires_grad_()
    np.savez(out, **gradients(sovits, np.load(example)))
