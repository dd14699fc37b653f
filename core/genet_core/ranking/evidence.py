"""Which of a person's items stand behind each listed one, for `reasons` to name."""

from typing import NamedTuple

import numpy as np

from genet_core.catalogue.live_counts import Live
from genet_core.compiled.arrays import Ints, Links, dot
from genet_core.compiled.decorators import inner, kernel
from genet_core.model.item_table import STATS, ItemTable, edges_of, record_of
from genet_core.model.model import Counts
from genet_core.model.trends import FADED, LINKS, PREVIOUS, links_of
from genet_core.ranking.features.covisitation import FOLLOWS_WINDOW
from genet_core.ranking.features.places import position

NEARBY_KM = 5
FADING = 0.9  # A link counts for this share of an equal one from the next event.


class Evidence(NamedTuple):
    """For one listed item: the liked item, other than itself, that fits each field best; or -1."""

    adjacent: int
    follows: int
    together: int
    lately: int
    nearby: int
    resembled: int
    sharer: int
    edge: int  # the rarest hyperedge that it shares with `sharer`


_FIELDS = len(Evidence._fields)


@kernel
def evidence_for(
    counts: Counts, live: Live, item_table: ItemTable, liked: Ints, items: Ints
) -> Ints:
    """A row of `Evidence` for each item. `liked` are newest first."""
    found = np.empty((len(items), _FIELDS), np.int64)
    for row, item in enumerate(items):
        sharer, edge = _sharing(item_table, liked, item)
        evidence = Evidence(
            adjacent=_strongest(counts.adjacent, liked[:FOLLOWS_WINDOW], item),
            follows=_strongest(counts.follows, liked[:FOLLOWS_WINDOW], item),
            together=_strongest(counts.together, liked, item),
            lately=_lately(live, liked[:PREVIOUS], item),
            nearby=_nearby(item_table, liked, item),
            resembled=_resembled(item_table, liked, item),
            sharer=sharer,
            edge=edge,
        )
        for field, value in enumerate(evidence):
            found[row, field] = value
    return found


@inner
def _strongest(links: Links, liked: Ints, item: int) -> int:
    starts, items, weights = links
    strongest, strength, fading = -1, 0.0, 1.0
    for other in liked:
        if other != item and other < len(starts) - 1:
            for link in range(starts[other], starts[other + 1]):
                if items[link] == item and weights[link] * fading > strength:
                    strongest, strength = other, weights[link] * fading
        fading *= FADING
    return strongest


@inner
def _lately(live: Live, liked: Ints, item: int) -> int:
    """A link that one person could have made alone is no evidence: it would tell of them."""
    strongest, strength = -1, 1.0
    for other in liked:
        row, left = links_of(live.trends, live.slots[other])
        for link in range(LINKS if row >= 0 else 0):
            found = left * live.trends.strengths[row, FADED, link]
            if live.trends.links[row, link] == live.slots[item] and found > strength:
                strongest, strength = other, found
    return strongest


@inner
def _nearby(item_table: ItemTable, liked: Ints, item: int) -> int:
    nearest, least = -1, float(NEARBY_KM**2)
    x, y, z = position(item_table, item)
    for other in liked:
        a, b, c = position(item_table, other)
        square = float((a - x) ** 2 + (b - y) ** 2 + (c - z) ** 2)
        if other != item and square < least:
            nearest, least = other, square
    return nearest


@inner
def _resembled(item_table: ItemTable, liked: Ints, item: int) -> int:
    closest, most, vectors = -1, 0.0, record_of(item_table, item)[:-STATS]
    for other in liked:
        likeness = float(dot(vectors, record_of(item_table, other)))
        if other != item and (closest < 0 or likeness > most):
            closest, most = other, likeness
    return closest


@inner
def _sharing(item_table: ItemTable, liked: Ints, item: int) -> tuple[int, int]:
    for edge in edges_of(item_table, item):
        if edge < 0:
            break
        for other in liked:
            for joined in edges_of(item_table, other):
                if joined == edge and other != item:
                    return int(other), int(edge)
    return -1, -1
