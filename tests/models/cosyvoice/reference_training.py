"""Mizuoto's features and training passes, without dropout: `reference_training.py TWIN OUT.npz VARIANT`."""

import random
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from unittest import mock

import numpy as np
import soundfile
import torch
from mizuoto.engines.cosyvoice import sft
from mizuoto.engines.cosyvoice.train import V3_INSTRUCT

from tests.models.cosyvoice import cases_training as cases
from tests.models.cosyvoice.reference import load
from tests.support.training_reference import sketch

CPU = torch.device("cpu")


def batch_of(model, folder, seconds):
    recipe = sft.RECIPES[model.version]
    with tempfile.TemporaryDirectory() as scratch, torch.no_grad():
        wav = Path(scratch, "clip.wav")
        soundfile.write(wav, (cases.samples(recipe.sample_rate, seconds) * 2**15).astype(np.int16), recipe.sample_rate)
        tokens, speaker = sft.utterance_features(wav, *sft.load_feature_models(folder, model.version, "cpu"), "cpu")
        item = {"utt": "clip", "text": cases.TEXT, "wav": wav, "speech_token": tokens, "utt_embedding": speaker}
        item |= {"instruct": V3_INSTRUCT} if model.version == 3 else {}
        return sft.padding(sft.prepare([item], recipe, model.tokenizer))


def lm_loss(model, batch):
    forward = sft.transformer_lm_loss if model.version == 1 else sft.qwen_lm_loss
    with mock.patch.object(random, "random", return_value=1):  # all the text comes first, as in generation
        return forward(model.llm, batch, CPU)["loss"]


def flow_loss(model, batch, chunked, known, conditioned):
    def stretch_as_generation_does(regulator, x, lengths):
        return regulator.inference(x[:, :0], x, 0, int(lengths[0]), model.flow.input_frame_rate)

    choices = [*([] if model.version == 1 else [not chunked]), bool(known)]
    with (
        mock.patch.object(random, "random", side_effect=choices),
        mock.patch.object(random, "randint", return_value=known),
        mock.patch.object(torch, "rand", side_effect=[torch.full((1, 1, 1), cases.TIME), torch.tensor([conditioned])]),
        mock.patch.object(torch, "randn_like", lambda x: torch.from_numpy(cases.noise(x.mT.shape)).mT),
        mock.patch.object(sft, "_regulate", stretch_as_generation_does),
    ):
        return sft.flow_loss(model.flow, batch, CPU)["loss"]


def prepare(folder, seconds=cases.SECONDS):
    """The modules that are trained, their example, and the loss as a function."""
    with ExitStack() as patches:
        model = load(folder, patches)
        batch = batch_of(model, Path(folder), seconds)
    parts = torch.nn.ModuleDict({"lm": model.llm, "flow": model.flow}).eval().requires_grad_()

    def forward(case="lm"):
        part, *choices = cases.CASES[case]
        return lm_loss(model, batch) if part == "lm" else flow_loss(model, batch, *choices)

    ids = torch.cat([batch[name][0] for name in ("instruct_token", "text_token") if name in batch])
    example = {"ids": ids, "tokens": batch["speech_token"], "mel": batch["speech_feat"], "speaker": batch["embedding"]}
    return parts, example, forward


def sketch_of(loss, gradients):
    """It must reach each row of the speech embedding that was used, since two of them are version 3's markers."""
    if (table := gradients.get("speech_embedding.weight")) is None:
        return sketch(loss, gradients, 8)
    levelled = table / np.maximum(np.abs(table).max(axis=1, keepdims=True), 1e-30)
    found = sketch(loss, gradients | {"speech_embedding.weight": levelled}, 32)
    places = np.split(found["gradient.places"], np.cumsum(found["gradient.counts"])[:-1])
    values = [gradient.reshape(-1)[own] for gradient, own in zip(gradients.values(), places, strict=True)]
    return found | {"gradient.values": np.concatenate(values)}


def main(folder, out, variant):
    parts, results, forward = prepare(folder)
    for case in cases.BY_VARIANT[variant]:
        part = cases.CASES[case][0]
        parts.zero_grad()
        (loss := forward(case)).backward()
        gradients = {name: x.grad.numpy() for name, x in parts[part].named_parameters() if x.grad is not None}
        results |= {f"{case}.{name}": value for name, value in sketch_of(loss.item(), gradients).items()}
    np.savez(out, **results)


if __name__ == "__main__":
    main(*sys.argv[1:])
