"""Drawing from sparse rows."""

from typing import Any

import numpy as np

from genet_core.arrays import Ints

REDRAWS = 8


def members(matrix: Any, rows: Ints, random: np.random.Generator) -> Ints:
    """For each row, which must not be empty, one of its columns."""
    found: Ints = matrix.indices[random.integers(matrix.indptr[rows], matrix.indptr[rows + 1])]
    return found


def outsiders(matrix: Any, rows: Ints, random: np.random.Generator) -> Ints:
    """For each row, a column that it lacks; for a nearly full row, sometimes one that it has."""
    drawn, pending = np.zeros(len(rows), np.int64), np.arange(len(rows))
    for _ in range(REDRAWS):
        if len(pending):
            drawn[pending] = random.integers(matrix.shape[1], size=len(pending))
            pending = pending[matrix[rows[pending], drawn[pending]] != 0]
    return drawn


def some(count: int, most: int, random: np.random.Generator) -> Ints:
    """Up to `most` distinct numbers below `count`, in order."""
    return np.sort(random.choice(count, min(count, most), replace=False))
