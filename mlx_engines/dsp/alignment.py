"""The best way through a matrix of scores, with tokens in rows and time in columns, that never goes back in either."""

import numpy as np
from numpy.typing import NDArray

Scores = NDArray[np.floating]
Frames = NDArray[np.int64]


def warped_starts(scores: Scores) -> Frames:
    """Each row's first column, by dynamic time warping from corner to corner. Rows may share a column."""
    rows, columns = scores.shape
    sums = np.cumsum(scores, axis=1, dtype=np.float64)
    totals, entries = sums[0], np.zeros((rows, columns), np.int64)
    is_diagonal = np.zeros((rows, columns), bool)
    for row in range(1, rows):
        diagonal = np.r_[-np.inf, totals[:-1]]
        is_diagonal[row] = diagonal > totals
        # Entering at a column and staying until a later one gains the difference of their sums.
        gains = np.maximum(diagonal, totals) + scores[row] - sums[row]
        best = np.maximum.accumulate(gains)
        entries[row] = np.maximum.accumulate(np.where(gains > np.r_[-np.inf, best[:-1]], np.arange(columns), 0))
        totals = best + sums[row]
    starts, column = np.zeros(rows, np.int64), columns - 1
    for row in range(rows - 1, 0, -1):
        starts[row] = entries[row, column]
        column = starts[row] - is_diagonal[row, starts[row]]
    return starts


def monotonic_starts(scores: Scores, *, reaching: int = 0) -> Frames:
    """Each row's first column, when every column goes to one row and no row is skipped.

    The way ends in the row `reaching` or in any later one. Rows that it does not reach start after the last column.
    """
    rows, columns = scores.shape
    totals, entered = np.full(rows, -np.inf), np.zeros((columns, rows), bool)
    totals[0] = scores[0, 0]
    for column in range(1, columns):
        above = np.concatenate([[-np.inf], totals[:-1]])
        entered[column] = above > totals
        totals = np.maximum(above, totals) + scores[:, column]
    row = reaching + int(totals[reaching:].argmax())
    starts = np.full(rows, columns)
    starts[0] = 0
    for column in range(columns - 1, 0, -1):
        if entered[column, row]:
            starts[row] = column
            row -= 1
    return starts
