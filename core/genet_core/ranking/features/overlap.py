"""Features from the hyperedges that a candidate shares with the person's items."""

import numpy as np

from genet_core.compiled.arrays import Floats
from genet_core.compiled.decorators import inner
from genet_core.model.histories import FAST_DECAY, HISTORY_WINDOW, History, newest_first
from genet_core.model.item_table import ItemTable, edges_of
from genet_core.ranking.features.context import Context
from genet_core.retrieval.scratch import EDGE_TALLIES

_LAST, _RECENT, _ALL, _DISLIKED = range(EDGE_TALLIES)
_LEAST_WEIGHT = 1e-6  # stands in for the weight of a history that holds only dislikes


@inner
def shared_hyperedges(
    context: Context,
    shares_last: Floats,
    shares_recent: Floats,
    shares_all: Floats,
    shares_any: Floats,
    shares_lift: Floats,
    shares_rarest: Floats,
    shares_disliked: Floats,
) -> None:
    """How much of the item's hyperedges, weighed by rarity, the person's items are in too.

    Those items may be the last one liked, recent ones, all (by their share of the history), any,
    or disliked ones. `shares_lift` compares the person's share of each hyperedge with everyone's,
    and `shares_rarest` is the rarity of the rarest one shared.
    """
    item_table, history = context.item_table, context.person.history
    tallies, rarities, shares = (
        context.scratch.edge_tallies,
        context.edges.rarity,
        context.edges.share,
    )
    if not len(tallies) or not len(history.items):
        return
    total = np.float32(max(_tally(item_table, history, tallies), _LEAST_WEIGHT))
    for slot, item in enumerate(context.items):
        mass = last = recent = every = seen = lift = rarest = disliked = np.float32(0)
        for edge in edges_of(item_table, item):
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
            shares_last[slot] = last / mass
            shares_recent[slot] = np.sqrt(recent / mass)
            shares_all[slot] = np.sqrt(every / np.sqrt(mass))
            shares_any[slot] = seen / mass
            shares_lift[slot] = lift / np.sqrt(mass)
            shares_rarest[slot] = rarest
            shares_disliked[slot] = disliked / mass
    _clear(item_table, history, tallies)


@inner
def _tally(item_table: ItemTable, history: History, tallies: Floats) -> float:
    """Add the person's events to their items' hyperedges; returns the weight of the liked ones."""
    last, recent, total = 1.0, 1.0, 0.0
    for event in newest_first(history, HISTORY_WINDOW):
        weight = history.weights[event]
        for edge in edges_of(item_table, history.items[event]):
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


@inner
def _clear(item_table: ItemTable, history: History, tallies: Floats) -> None:
    for item in history.items[-HISTORY_WINDOW:]:
        for edge in edges_of(item_table, item):
            if edge < 0:
                break
            for column in range(EDGE_TALLIES):
                tallies[edge, column] = 0
