"""Writes a safetensors file of bfloat16 tensor by tensor, which the safetensors library cannot do."""

import json
import math

import numpy as np


def save_bfloat16(path, shapes, make):
    """`make(name, shape)` gives each array."""
    header, offset = {}, 0
    for name, shape in shapes.items():
        header[name] = {"dtype": "BF16", "shape": shape, "data_offsets": [offset, offset + 2 * math.prod(shape)]}
        offset += 2 * math.prod(shape)
    encoded = json.dumps(header).encode()
    encoded += b" " * (-len(encoded) % 8)
    with path.open("wb") as file:
        file.write(len(encoded).to_bytes(8, "little") + encoded)
        for name, shape in shapes.items():
            file.write(make(name, shape).view(np.uint16).data)
