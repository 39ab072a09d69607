"""Saves a checkpoint as upstream's trainer does, with an optimizer that has taken a step: `OUT JOB`."""

import json
import sys

import torch

from tests.models.f5_tts import upstream

if __name__ == "__main__":
    model, _ = upstream.load(json.loads(sys.argv[2]))
    averaged = {"initted": torch.tensor(True), "step": torch.tensor(1)}
    averaged |= {f"ema_model.{name}": tensor.clone() for name, tensor in model.state_dict().items()}
    optimizer = torch.optim.AdamW(model.parameters(), lr=0.01)
    schedules = [torch.optim.lr_scheduler.LinearLR(optimizer) for _ in range(2)]
    scheduler = torch.optim.lr_scheduler.SequentialLR(optimizer, schedules, milestones=[5])
    with torch.enable_grad():
        model(torch.randn(1, 40, 100), ["some text"])[0].backward()
    optimizer.step()
    parts = {"model": model, "optimizer": optimizer, "scheduler": scheduler}
    saved = {f"{name}_state_dict": part.state_dict() for name, part in parts.items()}
    torch.save(saved | {"ema_model_state_dict": averaged, "update": 1}, sys.argv[1])
