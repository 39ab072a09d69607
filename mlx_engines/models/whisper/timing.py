"""When tokens were spoken, by the decoder's cross-attention."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from mlx_engines.dsp.alignment import Scores, warped_starts

MEDIAN_WIDTH = 7  # ticks


def token_ends(attention: Scores) -> list[int]:
    """In ticks, from (heads, tokens, ticks). A token's position attends to the next token, so it marks its end."""
    total = np.zeros(attention.shape[1:])
    for head in attention:
        scores = (head - head.mean(axis=0)) / np.maximum(head.std(axis=0), np.finfo(head.dtype).tiny)
        total += _smoothed(scores)
    ends: list[int] = warped_starts(total).tolist()
    return ends


def _smoothed(scores: Scores) -> Scores:
    reach = MEDIAN_WIDTH // 2
    if scores.shape[1] <= reach:
        return scores
    around = sliding_window_view(np.pad(scores, [(0, 0), (reach, reach)], "reflect"), MEDIAN_WIDTH, axis=1)
    return np.sort(around)[..., reach]
