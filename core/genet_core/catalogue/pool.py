"""Exact search among a few thousand items: those that a strict rule passes, or the new ones."""

import numpy as np

from genet_core.compiled.arrays import Floats, Ints, best
from genet_core.compiled.decorators import inner, kernel
from genet_core.compiled.intrinsics import borrowed
from genet_core.model.item_table import TASTE_SPACE, ItemTable, Stat, record_of, vector_of


class ItemPool:
    """Keeps a packed copy of its items' vectors, as fetching scattered ones costs the most."""

    def __init__(self, rows: Ints) -> None:
        self.rows = rows
        self._item_table: ItemTable | None = None
        self._vectors: dict[int, Floats] = {}

    def nearest(self, item_table: ItemTable, space: int, queries: Floats, wanted: Ints) -> Ints:
        """The `wanted` nearest items for each query, padded with -1.

        The catalogue makes a new table whenever an item changes, and that renews the copy.
        """
        if item_table is not self._item_table:
            self._item_table, self._vectors = item_table, {}
        if space not in self._vectors:
            self._vectors[space] = _packed(item_table, self.rows, space, queries.shape[1])
        return _nearest(self.rows, self._vectors[space], queries, wanted)


@kernel
def _packed(item_table: ItemTable, rows: Ints, space: int, dim: int) -> Floats:
    """[items / 4, 4, dim], padded with zeros. Taste vectors get back their original length."""
    vectors, item_table = (
        np.zeros(((len(rows) + 3) // 4 * 4, dim), np.float32),
        borrowed(item_table),
    )
    for place, item in enumerate(rows):
        record = record_of(item_table, item)
        vector = vector_of(record, space)
        length = record[Stat.TASTE_NORM] if space == TASTE_SPACE else np.float32(1)
        for i in range(dim):
            vectors[place, i] = vector[i] * length
    return vectors.reshape(-1, 4, dim)


@kernel
def _nearest(rows: Ints, vectors: Floats, queries: Floats, wanted: Ints) -> Ints:
    """BLAS is not used: its rounding, and so its order of equal items, depends on the batch."""
    asking, (vectors, queries) = np.flatnonzero(wanted), borrowed((vectors, queries))
    scores = np.empty((len(asking), len(vectors), 4), np.float32)
    for four in range(len(vectors)):
        for i, person in enumerate(asking):
            for item, score in enumerate(_dots(queries[person], vectors[four])):
                scores[i, four, item] = score
    found = np.full((len(queries), min(int(wanted.max()), len(rows))), -1, np.int64)
    for i, person in enumerate(asking):
        for rank, place in enumerate(best(scores[i].ravel()[: len(rows)], wanted[person])):
            found[person, rank] = rows[place]
    return found


@inner
def _dots(query: Floats, four: Floats) -> tuple[np.float32, ...]:
    """Four inner products at once, which the processor can overlap."""
    a = b = c = d = np.float32(0)
    for i in range(len(query)):
        a += query[i] * four[0, i]
        b += query[i] * four[1, i]
        c += query[i] * four[2, i]
        d += query[i] * four[3, i]
    return a, b, c, d
