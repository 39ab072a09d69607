"""The voxcpm package's packer and training pass: `reference_training.py TWIN OUT.npz`."""

import sys
from unittest import mock

import numpy as np
import torch

from tests.models.voxcpm import cases_training as cases
from tests.models.voxcpm.reference import load
from tests.support.training_reference import sketch

with mock.patch.dict(sys.modules, datasets=mock.Mock(), argbind=mock.Mock()):  # only its data loader needs them
    from voxcpm.training.packers import AudioFeatureProcessingPacker

INPUTS = ("text_tokens", "text_mask", "audio_feats", "audio_mask", "loss_mask", "position_ids", "labels")


def loss_of(model, batch):
    """It draws for every position, and counts only the patches. Those get the given draws."""
    is_patch = batch["audio_mask"][0].bool()
    patches = batch["audio_feats"][0, is_patch]

    def placed(values):
        values = torch.from_numpy(values).float()
        return values.new_zeros(len(is_patch), *values.shape[1:]).index_put((is_patch,), values)

    times, noise = map(placed, cases.normals(patches.shape))
    with (
        mock.patch.object(torch, "rand", return_value=placed(cases.conditioned(len(patches)))),
        mock.patch.object(torch, "randn", return_value=times),
        mock.patch.object(torch, "randn_like", return_value=noise.mT),
    ):
        losses = model(*(batch[name] for name in INPUTS))
    return losses["loss/diff"] + losses["loss/stop"]


def prepare(folder, seconds=cases.SECONDS):
    """The module that is trained, its example, and the loss as a function."""
    model = load(folder).tts_model.train()
    vae, one = model.audio_vae, torch.tensor([1])
    packer = AudioFeatureProcessingPacker(1, model.config.max_length, model.patch_size, model.feat_dim, vae)
    samples, ids = torch.from_numpy(cases.samples(vae.sample_rate, seconds)), model.text_tokenizer(cases.TEXT)
    batch = packer(samples[None], torch.tensor([ids]), one, one - 1, [False])
    example = {"ids": np.array(ids), "patches": batch["audio_feats"][batch["audio_mask"].bool()]}
    return model, example, lambda: loss_of(model, batch)


def main(folder, out):
    model, example, forward = prepare(folder)
    flow, drawn = model.feat_decoder, []
    with flow.estimator.register_forward_pre_hook(lambda _, given: drawn.append(given[2])):
        (loss := forward()).backward()
    gradients = {name: x.grad.numpy() for name, x in model.named_parameters() if x.grad is not None}
    times = drawn[0][-len(example["patches"]) - 1 : -1]
    np.savez(out, **sketch(loss.item(), gradients), **example, times=times, unconditioned=flow.training_cfg_rate)


if __name__ == "__main__":
    main(*sys.argv[1:])
