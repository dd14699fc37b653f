"""Features from the hyperedges that a candidate shares with the person's items."""

import numpy as np

from genet_core.compiled.arrays import Floats, Ints
from genet_core.compiled.decorators import inner
from genet_core.model.histories import History
from genet_core.model.item_table import Edges, Shelf, edges_of
from genet_core.ranking.features.links import FAST_DECAY
from genet_core.ranking.features.names import F
from genet_core.retrieval.user_vectors import REMEMBERED

_LAST, _RECENT, _ALL, _DISLIKED = range(4)


@inner
def describe_overlap(
    shelf: Shelf, edges: Edges, history: History, items: Ints, tallies: Floats, rows: Floats
) -> None:
    first = max(0, len(history.items) - REMEMBERED)
    if not len(tallies) or not len(history.items):
        return
    total = np.float32(max(_tally(shelf, history, first, tallies), 1e-6))
    rarities, shares = edges.rarity, edges.share
    for slot, item in enumerate(items):
        mass = last = recent = every = seen = lift = rarest = disliked = np.float32(0)
        for edge in edges_of(shelf, item):
            if edge < 0:
                break
            rarity, share = rarities[edge], tallies[edge, _ALL] / total
            mass += rarity
            disliked += rarity * min(tallies[edge, _DISLIKED], np.float32(1))
            if share > 0:
                last += rarity * tallies[edge, _LAST]
                recent += rarity * tallies[edge, _RECENT]
                every += rarity * share
                seen += rarity
                lift += np.sqrt(np.sqrt(share / shares[edge]))
                rarest = max(rarest, rarity)
        if mass > 0:
            rows[slot, F.SHARES_LAST] = last / mass
            rows[slot, F.SHARES_RECENT] = np.sqrt(recent / mass)
            rows[slot, F.SHARES_ALL] = np.sqrt(every / np.sqrt(mass))
            rows[slot, F.SHARES_ANY] = seen / mass
            rows[slot, F.SHARES_LIFT] = lift / np.sqrt(mass)
            rows[slot, F.SHARES_RAREST] = rarest
            rows[slot, F.SHARES_DISLIKED] = disliked / mass
    for item in history.items[first:]:
        for edge in edges_of(shelf, item):
            if edge < 0:
                break
            for column in range(4):
                tallies[edge, column] = 0


@inner
def _tally(shelf: Shelf, history: History, first: int, tallies: Floats) -> float:
    """Add the person's events to their items' hyperedges; returns the weight of the liked ones."""
    last, recent, total = 1.0, 1.0, 0.0
    for event in range(len(history.items) - 1, first - 1, -1):
        weight = history.weights[event]
        for edge in edges_of(shelf, history.items[event]):
            if edge < 0:
                break
            if weight < 0:
                tallies[edge, _DISLIKED] -= weight
            else:
                tallies[edge, _LAST] += last
                tallies[edge, _RECENT] += recent * weight
                tallies[edge, _ALL] += weight
        if weight > 0:
            last, recent, total = 0.0, recent * FAST_DECAY, total + weight
    return total
