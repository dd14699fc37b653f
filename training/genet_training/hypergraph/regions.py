"""Regions: k-means on the sphere, so that they work across the date line and at the poles."""

import numpy as np
from scipy.spatial import KDTree

from genet_core.compiled.arrays import Floats, unit_rows

ROUNDS = 10


def centres(points: Floats, count: int, random: np.random.Generator) -> Floats:
    """Up to `count` unit vectors, each the mean direction of the points nearest to it."""
    distinct = np.unique(points, axis=0)
    found: Floats = distinct[random.choice(len(distinct), min(count, len(distinct)), replace=False)]
    for _ in range(ROUNDS):
        nearest = KDTree(found).query(points, workers=-1)[1]
        sums: Floats = np.stack(
            [np.bincount(nearest, axis) for axis in points.T], axis=1, dtype=float
        )
        found = unit_rows(sums[np.bincount(nearest) > 0])
    return found
