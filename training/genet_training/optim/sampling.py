"""Drawing from sparse rows."""

from typing import Any

import numpy as np

from genet_core.compiled.arrays import Ints, Mask
from genet_core.compiled.decorators import kernel

REDRAWS = 8  # A draw that hits one of the row's own columns is tried again this often.


def members(matrix: Any, rows: Ints, random: np.random.Generator) -> Ints:
    """For each row, which must not be empty, one of its columns."""
    found: Ints = matrix.indices[random.integers(matrix.indptr[rows], matrix.indptr[rows + 1])]
    return found


def outsiders(matrix: Any, rows: Ints, random: np.random.Generator) -> Ints:
    """For each row, a column that it lacks; for a nearly full row, sometimes one that it has."""
    drawn, pending = np.zeros(len(rows), np.int64), np.arange(len(rows))
    matrix.sort_indices()
    for _ in range(REDRAWS):
        if len(pending):
            drawn[pending] = random.integers(matrix.shape[1], size=len(pending))
            pending = pending[_held(matrix.indptr, matrix.indices, rows[pending], drawn[pending])]
    return drawn


@kernel
def _held(starts: Ints, columns: Ints, rows: Ints, wanted: Ints) -> Mask:
    """By bisection: SciPy's own indexing reads the whole row, which may have a million members."""
    held = np.zeros(len(rows), np.bool_)
    for i, row in enumerate(rows):
        at = starts[row] + np.searchsorted(columns[starts[row] : starts[row + 1]], wanted[i])
        held[i] = at < starts[row + 1] and columns[at] == wanted[i]
    return held


def some(count: int, most: int, random: np.random.Generator) -> Ints:
    """Up to `most` distinct numbers below `count`, in order."""
    return np.sort(random.choice(count, min(count, most), replace=False))
