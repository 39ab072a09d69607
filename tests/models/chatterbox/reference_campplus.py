"""`FOLDER`: gives the CAM++ in `weights.npz` the batch statistics of `clips.npz`, and embeds each clip at 16 kHz."""

import sys
from pathlib import Path

import numpy as np
import torch
from chatterbox.models.s3gen.xvector import CAMPPlus, extract_feature

folder, model = Path(sys.argv[1]), CAMPPlus()
weights, clips = (
    {name: torch.from_numpy(value) for name, value in np.load(folder / file).items()}
    for file in ("weights.npz", "clips.npz")
)
model.load_state_dict({name.removeprefix("speaker_encoder."): value for name, value in weights.items()})
for layer in model.modules():
    if hasattr(layer, "momentum"):
        layer.momentum = 1.0
torch.set_grad_enabled(False)
model.train().inference([piece for clip in clips.values() for piece in clip.unfold(0, 24_000, 24_000)])
np.savez(folder / "weights.npz", **{f"speaker_encoder.{name}": x.numpy() for name, x in model.state_dict().items()})

found = {}
for precision, dtype in (("single", torch.float32), ("double", torch.float64)):
    torch.set_default_dtype(dtype)
    model.eval().to(dtype)
    found |= {f"{name} {precision}": model(extract_feature([x.to(dtype)])[0]).numpy() for name, x in clips.items()}
np.savez(folder / "embeddings.npz", **found)
