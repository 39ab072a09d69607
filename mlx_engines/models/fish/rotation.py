"""RoPE as Fish Speech has it: neighbours are paired, and cosines and sines are rounded to bfloat16.

That rounding is up to 0.002, so `mx.fast.rope` would give another model.
"""

import mlx.core as mx
import numpy as np

from mlx_engines.nn.rope import TableRope


def rounded_rope(head_width: int, theta: float, positions: int) -> TableRope:
    """The angles are computed on the host, so that every device rounds alike."""
    frequencies = 1 / (theta ** (np.arange(0, head_width, 2) / head_width)).astype(np.float32)
    angles = np.outer(np.arange(positions, dtype=np.float32), frequencies).astype(np.float64)
    cos, sin = (mx.array(part(angles), mx.float32).astype(mx.bfloat16).astype(mx.float32) for part in (np.cos, np.sin))
    return TableRope(cos, sin, interleaved=True)
