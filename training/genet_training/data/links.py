"""A sparse matrix as the `Links` that a model stores."""

from typing import Any

import numpy as np

from genet_core.compiled.arrays import Links, offsets


def heaviest(matrix: Any, keep: int) -> Links:
    matrix = matrix.tocsr().sorted_indices()
    lengths = np.diff(matrix.indptr)
    order = np.lexsort((-matrix.data, np.repeat(np.arange(len(lengths)), lengths)))
    kept = order[np.arange(len(order)) - np.repeat(matrix.indptr[:-1], lengths) < keep]
    items, weights = matrix.indices[kept].astype(np.int32), matrix.data[kept].astype(np.float32)
    return Links(offsets(np.minimum(lengths, keep)), items, weights)
