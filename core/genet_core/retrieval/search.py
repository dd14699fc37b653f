"""Nearest items: through an index that the caller supplies, or exactly."""

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np

from genet_core.catalogue.filters import Eligible
from genet_core.compiled.arrays import Floats, Ints, best
from genet_core.compiled.decorators import kernel
from genet_core.model.item_table import SPACES, ItemTable
from genet_core.model.model import Model

Search = Callable[[Floats, int], Ints]
"""Queries [n, dim] and a depth to the best rows [n, depth] by inner product; -1 pads."""

SHALLOWEST, DEEPEST = 64, 25_600  # the fewest and the most items that the index is asked for
# Where at most this many items pass the rules, and less than this share, scanning them is quicker.
EXACT_UP_TO, EXACT_BELOW_SHARE = 20_000, 0.5
ITEMS_AT_ONCE = 32_768


def exact_searches(model: Model) -> dict[str, Search]:
    return {space: partial(_exactly, model.vectors(space)) for space in SPACES}


def _exactly(vectors: Floats, queries: Floats, depth: int) -> Ints:
    """The best of each block of items, and then the best of those."""
    rows, scores = [], []
    for start in range(0, len(vectors), ITEMS_AT_ONCE):
        block = queries @ vectors[start : start + ITEMS_AT_ONCE].T
        chosen = _best_of_each(block, depth)
        rows.append(start + chosen)
        scores.append(np.take_along_axis(block, chosen, axis=1))
    return np.take_along_axis(np.hstack(rows), _best_of_each(np.hstack(scores), depth), axis=1)


def nearest(
    searches: Mapping[str, Search],
    space: str,
    item_table: ItemTable,
    eligible: Eligible,
    queries: Floats,
    wanted: Ints,
) -> Ints:
    """For each query, enough near items that about `wanted` of them are eligible; -1 pads.

    The index knows no rules, so it is asked for more the fewer items pass. Each query's depth is
    its own, so that its answer does not depend on the batch.
    """
    deepest = min(DEEPEST, len(item_table.records))
    depths = [_depth(count, eligible.share, deepest) for count in wanted.tolist()]
    if not any(depths):
        return np.empty((len(queries), 0), np.int64)
    if eligible.count <= EXACT_UP_TO and eligible.share < EXACT_BELOW_SHARE:
        return eligible.pool.nearest(item_table, SPACES.index(space), queries, wanted)
    if min(depths) == max(depths):
        return searches[space](queries, depths[0])
    found = np.full((len(queries), max(depths)), -1)
    for depth in set(depths) - {0}:
        chosen = np.equal(depths, depth)
        found[chosen, :depth] = searches[space](queries[chosen], depth)
    return found


def _depth(wanted: int, share: float, deepest: int) -> int:
    """In doubling steps, so that most queries of a batch share one search."""
    depth = SHALLOWEST
    while depth * share < wanted and depth < deepest:
        depth *= 2
    return min(depth, deepest) if wanted else 0


@kernel
def _best_of_each(scores: Floats, depth: int) -> Ints:
    found = np.empty((len(scores), min(depth, scores.shape[1])), np.int64)
    for person in range(len(scores)):
        for rank, place in enumerate(best(scores[person], depth)):
            found[person, rank] = place
    return found
