"""What the files in torch_files/ hold. `python -m tests.unit.converters.torch_samples` has torch write them again."""

from pathlib import Path

import ml_dtypes
import numpy as np

FOLDER = Path(__file__).with_name("torch_files")
FORMATS = ("zip", "legacy")
DTYPES = ("float64", "float32", "float16", "bfloat16", "int64", "int32", "int16", "int8", "uint8", "bool", "complex64")
PLAIN = {"epoch": 3, "rate": 0.5, "name": "vóz", "none": None, "raw": b"\xff\0", "tags": {1}, 7: [(True, 2**70)]}


def expected_tensors():
    grid = np.arange(24, dtype=np.float32).reshape(4, 6)
    return {
        "model.weight": grid[:2, :3],
        "model.bias": grid[0, :2],
        "views.0": grid,
        "views.1": grid.T,
        "views.2": grid[1:, 1::2],
        "views.3": grid[2, 3],
        "views.4": np.broadcast_to(grid[1], (5, 6)),
        "empty": np.zeros((0, 3), np.float32),
        "parameter": grid[3],
        **{f"dtypes.{name}": np.array([0, 1, 100]).astype(getattr(ml_dtypes, name, name)) for name in DTYPES},
    }


def write(folder):
    import torch

    grid = torch.arange(24.0).reshape(4, 6)
    model = torch.nn.Linear(3, 2)
    model.load_state_dict({"weight": grid[:2, :3], "bias": grid[0, :2]})
    tree = {
        "model": model.state_dict(),
        "views": [grid, grid.T, grid[1:, 1::2], grid[2, 3], grid[1].expand(5, 6)],
        "empty": torch.zeros(0, 3),
        "parameter": torch.nn.Parameter(grid[3]),
        "dtypes": {name: torch.tensor([0, 1, 100]).to(getattr(torch, name)) for name in DTYPES},
        "plain": PLAIN,
        "torch": [grid.shape, torch.float16, torch.device("cuda:1")],
    }
    for format in FORMATS:
        torch.save(tree, folder / f"{format}.pt", _use_new_zipfile_serialization=format == "zip")


if __name__ == "__main__":
    write(FOLDER)
