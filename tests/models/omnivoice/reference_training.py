"""The omnivoice package's sample processor and training pass: `reference_training.py TWIN OUT.npz`."""

import random
import sys
from unittest import mock

import numpy as np
import torch
from omnivoice.data.processor import OmniVoiceSampleProcessor

from tests.models.omnivoice import cases_training as cases
from tests.models.omnivoice import upstream
from tests.support.training_reference import sketch

# Those of upstream's examples/config/train_config_finetune.json.
SETTINGS = {"prompt_ratio_range": (0, 0.3), "mask_ratio_range": (0, 1), "drop_cond_ratio": 0.1, "language_ratio": 0.8}
SETTINGS |= {"use_pinyin_ratio": 0, "instruct_ratio": 0, "only_instruct_ratio": 0}


def loss_of(model, codes, case):
    config, (drop, heard, language, share) = model.config, cases.CASES[case]
    process = OmniVoiceSampleProcessor(model.text_tokenizer, len(codes), config.audio_mask_id, **SETTINGS)
    draws = iter([drop, share] if case == "unconditioned" else [drop, heard, language, 0.5, share])
    uniforms = torch.from_numpy(cases.uniforms(*codes.T.shape))[0].T
    with (
        mock.patch.object(random, "uniform", lambda low, high: low + (high - low) * next(draws)),
        mock.patch.object(torch, "rand", lambda shape: uniforms[:, -shape[1] :]),
    ):
        sample = process({"audio_tokens": codes, "label": {"text": cases.TEXT, "language_id": "en"}})
    everywhere = torch.ones(1, 1, sample["length"], sample["length"], dtype=bool)
    return model(*(sample[name][None] for name in ("input_ids", "audio_mask", "labels")), everywhere).loss


def prepare(folder, seconds=cases.SECONDS):
    """The module that is trained, its example, and the loss as a function."""
    model, samples = upstream.load(folder), torch.from_numpy(cases.samples(seconds))
    codes = model.audio_tokenizer.encode((samples / (samples.abs().max() + 1e-7) * 0.9)[None, None]).audio_codes[0]
    weights = np.array(model.config.audio_codebook_weights[: len(codes)])  # a small twin has fewer codebooks
    model.normalized_audio_codebook_weights = (weights / weights.sum()).tolist()
    torch.set_grad_enabled(True)
    return model, {"codes": codes.T[None]}, lambda case="named": loss_of(model, codes, case)


def main(folder, out):
    model, results, forward = prepare(folder)
    for case in cases.CASES:
        model.zero_grad()
        (loss := forward(case)).backward()
        gradients = {name: x.grad.numpy() for name, x in model.named_parameters() if x.grad is not None}
        results |= {f"{case}.{name}": value for name, value in sketch(loss.item(), gradients).items()}
    np.savez(out, **results)


if __name__ == "__main__":
    main(*sys.argv[1:])
