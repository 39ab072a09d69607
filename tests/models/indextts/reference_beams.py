"""Mizuoto's beam sampling on a toy model: `OUT.npz`. Each sequence ends with its stop, if it has one, and then -1."""

import sys
from types import SimpleNamespace
from unittest import mock

import numpy as np
import torch
from mizuoto.runtime.sampling import HfSampling, hf_process
from mizuoto_indextts import gpt

from tests.models.indextts.cases_beams import LIMIT, SEEDS, SETTINGS, SPREAD, START, STOP, VOCABULARY, gumbels, table


def drawing(noise):
    """torch's own draw without replacement is the largest of the probabilities over exponential noise."""

    def draws(probabilities, count, generator):
        return (probabilities.log() + torch.from_numpy(noise(probabilities.shape))).topk(count).indices

    return mock.patch.object(gpt, "multinomial_draws", draws)


def toy(seed):
    rows = torch.from_numpy(table(seed))
    return SimpleNamespace(
        c=SimpleNamespace(start_mel_token=START, stop_mel_token=STOP),
        mel_embedding=lambda ids: rows[torch.arange(ids.shape[1]), ids],
        mel_pos_embedding=lambda ids: 0,
        gpt=lambda x, *_: (x.cumsum(1), None),
        logits=lambda hidden: SPREAD * hidden.sin(),
    )


def plain(seed, beams, length_penalty, **settings):
    """With one beam, upstream calls transformers' sampling instead."""
    model, noise, ids = toy(seed), gumbels(seed), [1, START]
    while len(ids) < LIMIT + 2 and ids[-1] != STOP:
        logits = model.logits(model.mel_embedding(torch.tensor([ids[1:]])).sum(1))
        scores = hf_process(logits, torch.tensor([ids]), HfSampling(**settings))
        ids.append(int((scores + torch.from_numpy(noise(scores.shape))).argmax()))
    return ids[2:]


def beamed(seed, beams, **settings):
    noise = gumbels(seed)
    if not settings["temperature"]:  # transformers' search has neither filters nor noise
        settings, noise = settings | {"temperature": 1, "top_k": VOCABULARY, "top_p": 1}, np.zeros
    sampling = gpt.BeamSampling(num_beams=beams, max_new_tokens=LIMIT, kv_cache=False, **settings)
    with drawing(noise):
        return gpt.beam_sample(toy(seed), torch.zeros(1, 2, VOCABULARY), sampling, None)[0].tolist()


if __name__ == "__main__":
    results = {}
    for name, settings in SETTINGS.items():
        sequences = [(plain if settings["beams"] == 1 else beamed)(seed, **settings) for seed in SEEDS]
        results[name] = np.array([own + [-1] * (LIMIT - len(own)) for own in sequences], np.int8)
    np.savez(sys.argv[1], **results)
