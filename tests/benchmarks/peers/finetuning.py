"""A reference's training step on one clip: `finetuning.py TWIN OUT.npz RUNNER SECONDS CASE LAYERS WHOLE RANK`.

It adapts the linear layers that match LAYERS, and trains the tensors that match WHOLE. With a rank of 0, it trains all.
"""

import importlib
import re
import sys

import numpy as np
import torch

from tests.support.training_reference import seconds_of


def adapt(layer, rank):
    down, up = torch.nn.Linear(layer.in_features, rank, False), torch.nn.Linear(rank, layer.out_features, False)
    torch.nn.init.zeros_(up.weight)
    layer.register_forward_hook(lambda _, given, made: made + 2 * up(down(given[0])))
    return down.weight, up.weight


def main(twin, out, runner, seconds, case, layers, whole, rank):
    model, _, forward = importlib.import_module(runner).prepare(twin, float(seconds))
    trained = list(model.parameters())
    if int(rank):
        model.requires_grad_(False)
        chosen = [layer for name, layer in model.named_modules() if re.fullmatch(layers, name)]
        trained = [half for layer in chosen if isinstance(layer, torch.nn.Linear) for half in adapt(layer, int(rank))]
        trained += [x.requires_grad_() for name, x in model.named_parameters() if re.fullmatch(whole, name)]
    optimizer = torch.optim.AdamW(trained, 1e-5)

    def step():
        (forward(case) if case else forward()).backward()
        torch.nn.utils.clip_grad_norm_(trained, 1)
        optimizer.step()
        optimizer.zero_grad()

    np.savez(out, seconds=seconds_of(step))


if __name__ == "__main__":
    main(*sys.argv[1:])
