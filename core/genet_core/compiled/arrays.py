"""Array types, and small operations on them."""

from collections.abc import Sequence
from itertools import accumulate, chain
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from genet_core.compiled.decorators import inner, kernel

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]

_SPARE_ROWS = 64
_INSERTED_UP_TO = 256  # Up to this many best scores, insertion is quicker than a full sort.
_SHORTEST = 1e-12  # A vector counts as at least this long, so that zero stays zero when normalised.


class Ragged(NamedTuple):
    """Rows of unequal length: row i is `values[starts[i] : starts[i + 1]]`."""

    starts: Ints
    values: Ints

    def owners(self) -> Ints:
        """The row that each value stands in."""
        return np.repeat(np.arange(len(self.starts) - 1, dtype=np.int32), np.diff(self.starts))


@inner
def row_of(source: Ragged, index: int) -> Ints:
    return source.values[source.starts[index] : source.starts[index + 1]]


class Links(NamedTuple):
    """Ragged rows of weighted items, heaviest first."""

    starts: Ints
    items: Ints
    weights: Floats


def offsets(lengths: Sequence[int] | Ints | Mask) -> Ints:
    """Where rows of these lengths start, and where the last one ends."""
    if isinstance(lengths, np.ndarray):
        return np.cumulative_sum(lengths, dtype=np.int64, include_initial=True)
    return np.fromiter(accumulate(lengths, initial=0), np.int64)


def ragged(rows: Sequence[Sequence[int] | Ints]) -> Ragged:
    values = np.fromiter(chain.from_iterable(rows), np.int32)
    return Ragged(offsets([len(row) for row in rows]), values)


def grouped(owners: Ints, values: Ints, count: int) -> Ragged:
    """Gather values into `count` rows by their owners, keeping their order."""
    order = np.argsort(owners, kind="stable")
    return Ragged(offsets(np.bincount(owners, minlength=count)), values[order].astype(np.int32))


def only(source: Ragged, kept: Mask) -> Ragged:
    """The same rows, with only the kept values."""
    return Ragged(offsets(kept)[source.starts], source.values[kept])


def grown(array: NDArray[Any], size: int, fill: Any) -> NDArray[Any]:
    """The array itself if it has `size` rows, else a copy with room to spare."""
    if len(array) >= size:
        return array
    larger = np.full((size + size // 8 + _SPARE_ROWS, *array.shape[1:]), fill, array.dtype)
    larger[: len(array)] = array
    return larger


def unit_rows(vectors: Floats) -> Floats:
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return cast(Floats, vectors / np.maximum(lengths, _SHORTEST))


@kernel
def take(source: Ragged, rows: Ints) -> Ragged:
    """The chosen rows; -1 chooses an empty one."""
    starts = np.zeros(len(rows) + 1, np.int64)
    for i, row in enumerate(rows):
        starts[i + 1] = starts[i] + (source.starts[row + 1] - source.starts[row] if row >= 0 else 0)
    values = np.empty(starts[-1], np.int32)
    for i, row in enumerate(rows):
        for j in range(starts[i + 1] - starts[i]):
            values[starts[i] + j] = source.values[source.starts[row] + j]
    return Ragged(starts, values)


@inner
def dot(left: Floats, right: Floats) -> np.float32:
    """The inner product over the length of `left`."""
    total = np.float32(0)
    for i in range(len(left)):
        total += left[i] * right[i]
    return total


@inner
def add_scaled(target: Floats, source: Floats, scale: float) -> None:
    factor = np.float32(scale)
    for i in range(len(target)):
        target[i] += factor * source[i]


@inner
def rescale(vector: Floats, scale: float) -> None:
    for i in range(len(vector)):
        vector[i] *= np.float32(scale)


@inner
def normalise(vector: Floats) -> None:
    rescale(vector, 1 / max(np.sqrt(dot(vector, vector)), _SHORTEST))


@kernel
def best(scores: Floats, count: int) -> Ints:
    """Where the `count` highest scores stand, best first; of equals, the earlier."""
    count = min(count, len(scores))
    if count > _INSERTED_UP_TO:
        return np.argsort(-scores, kind="mergesort")[:count]
    places = np.empty(count, np.int64)
    floor, filled = scores.dtype.type(0), 0
    for place in range(len(scores) if count else 0):
        score = scores[place]
        if filled == count and score <= floor:
            continue
        filled = min(filled + 1, count)
        at = filled - 1
        while at > 0 and scores[places[at - 1]] < score:
            places[at] = places[at - 1]
            at -= 1
        places[at] = place
        floor = scores[places[filled - 1]]
    return places
