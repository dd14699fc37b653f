"""Features from how far a candidate lies from where the person goes."""

import numpy as np

from genet_core.compiled.arrays import Floats, Ints
from genet_core.compiled.decorators import inner
from genet_core.inputs.hyperedges import EARTH_KM
from genet_core.model.histories import newest_first
from genet_core.model.item_table import ItemTable, Stat, record_of
from genet_core.model.model import Counts
from genet_core.model.user_batch import Person
from genet_core.ranking.features.context import Context

PLACES = 96  # This many of the person's newest places count,
PLACE_DECAY = 0.98  # and each weighs this share of the one after it.
BLOCK_KM, DISTRICT_KM, CITY_KM = 0.2, 2, 30  # At such a distance, a place counts for half.
_FURTHEST = np.float32(np.log((2 * EARTH_KM) ** 2))  # log of the square of the globe's diameter
_CLOSENESS_SCALE = np.float32(10)  # brings closeness into the range of the other features
_SAME_SPOT = np.float32(0.001)  # square km; about 30 m


@inner
def distances(
    context: Context,
    close_to_last: Floats,
    close_to_any: Floats,
    block: Floats,
    district: Floats,
    city: Floats,
) -> None:
    """How close the item is to the person's last place and to their nearest.

    The other three are square roots of the share of their places around it, at three scales.
    """
    item_table, items = context.item_table, context.items
    places = _places(item_table, _visited(context.counts, context.person))
    if not len(places):
        return
    work = np.zeros((7, len(items)), np.float32)
    xs, ys, zs, nearest = work[0], work[1], work[2], work[3]
    in_block, in_district, in_city = work[4], work[5], work[6]
    for slot, item in enumerate(items):
        xs[slot], ys[slot], zs[slot] = position(item_table, item)
        nearest[slot] = np.exp(_FURTHEST)
    one = np.float32(1)
    for place in range(len(places)):
        x, y, z, weight = places[place]
        for slot in range(len(items)):  # As the innermost loop, this one is vectorised.
            square = (xs[slot] - x) ** 2 + (ys[slot] - y) ** 2 + (zs[slot] - z) ** 2
            nearest[slot] = min(nearest[slot], square)
            in_block[slot] += weight / (one + square * np.float32(1 / BLOCK_KM**2))
            in_district[slot] += weight / (one + square * np.float32(1 / DISTRICT_KM**2))
            in_city[slot] += weight / (one + square * np.float32(1 / CITY_KM**2))
    x, y, z, _ = places[0]
    for slot in range(len(items)):
        if xs[slot] != 0 or ys[slot] != 0 or zs[slot] != 0:
            last = (xs[slot] - x) ** 2 + (ys[slot] - y) ** 2 + (zs[slot] - z) ** 2
            close_to_last[slot] = _closeness(last)
            close_to_any[slot] = _closeness(nearest[slot])
            block[slot] = np.sqrt(in_block[slot])
            district[slot] = np.sqrt(in_district[slot])
            city[slot] = np.sqrt(in_city[slot])


@inner
def position(item_table: ItemTable, item: int) -> tuple[np.float32, np.float32, np.float32]:
    """In km from the centre of the globe; zero for an item without coordinates."""
    record, radius = record_of(item_table, item), np.float32(EARTH_KM)
    return record[Stat.X] * radius, record[Stat.Y] * radius, record[Stat.Z] * radius


@inner
def _closeness(square_km: np.float32) -> np.float32:
    """From 0 at the far side of the globe to about 2.6 on the spot, by the log of the distance."""
    return np.float32(_FURTHEST - np.log(square_km + _SAME_SPOT)) / _CLOSENESS_SCALE


@inner
def _visited(counts: Counts, person: Person) -> Ints:
    """The person's liked items, newest first; failing any, their friends' favourites."""
    visited, found, history = np.empty(PLACES, np.int32), 0, person.history
    for event in newest_first(history, PLACES):
        if history.weights[event] > 0:
            visited[found] = history.items[event]
            found += 1
    if not found:
        starts, items, _ = counts.favourites
        for rank in range(PLACES):
            for friend in person.friends[:PLACES]:
                if found < PLACES and starts[friend] + rank < starts[friend + 1]:
                    visited[found] = items[starts[friend] + rank]
                    found += 1
    return visited[:found]


@inner
def _places(item_table: ItemTable, visited: Ints) -> Floats:
    """[places, 4]: the position of each item that has one, and a weight. The weights sum to 1."""
    places, found = np.empty((len(visited), 4), np.float32), 0
    weight, total = 1.0, 0.0
    for item in visited:
        x, y, z = position(item_table, item)
        if x != 0 or y != 0 or z != 0:
            places[found, 0], places[found, 1], places[found, 2], places[found, 3] = x, y, z, weight
            found, total, weight = found + 1, total + weight, weight * PLACE_DECAY
    for place in range(found):
        places[place, 3] /= total
    return places[:found]
