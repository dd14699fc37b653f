"""Features from how far a candidate lies from where the person goes."""

import numpy as np

from genet_core.compiled.arrays import Floats, Ints
from genet_core.compiled.decorators import inner
from genet_core.inputs.hyperedges import EARTH_KM
from genet_core.model.histories import History
from genet_core.model.item_table import Shelf, Stat, record_of
from genet_core.model.model import Counts
from genet_core.ranking.features.names import F

PLACES = 96
_FADING = 0.98
_FURTHEST = np.float32(np.log((2 * EARTH_KM) ** 2))


@inner
def describe_places(
    shelf: Shelf, counts: Counts, history: History, friends: Ints, items: Ints, rows: Floats
) -> None:
    places = _places(shelf, _haunts(counts, history, friends))
    if not len(places):
        return
    work = np.zeros((7, len(items)), np.float32)
    xs, ys, zs, nearest = work[0], work[1], work[2], work[3]
    block, district, city = work[4], work[5], work[6]
    for slot, item in enumerate(items):
        xs[slot], ys[slot], zs[slot] = position(shelf, item)
        nearest[slot] = np.exp(_FURTHEST)
    one = np.float32(1)
    for place in range(len(places)):
        x, y, z, weight = places[place]
        for slot in range(len(items)):  # innermost, so that it runs eight candidates at a time
            square = (xs[slot] - x) ** 2 + (ys[slot] - y) ** 2 + (zs[slot] - z) ** 2
            nearest[slot] = min(nearest[slot], square)
            block[slot] += weight / (one + square * np.float32(1 / 0.2**2))
            district[slot] += weight / (one + square * np.float32(1 / 2**2))
            city[slot] += weight / (one + square * np.float32(1 / 30**2))
    x, y, z, _ = places[0]
    for slot in range(len(items)):
        if xs[slot] != 0 or ys[slot] != 0 or zs[slot] != 0:
            last = (xs[slot] - x) ** 2 + (ys[slot] - y) ** 2 + (zs[slot] - z) ** 2
            rows[slot, F.CLOSE_TO_LAST] = _closeness(last)
            rows[slot, F.CLOSE_TO_ANY] = _closeness(nearest[slot])
            rows[slot, F.BLOCK] = np.sqrt(block[slot])
            rows[slot, F.DISTRICT] = np.sqrt(district[slot])
            rows[slot, F.CITY] = np.sqrt(city[slot])


@inner
def position(shelf: Shelf, item: int) -> tuple[np.float32, np.float32, np.float32]:
    """In km from the centre of the globe; zero for an item without coordinates."""
    record, radius = record_of(shelf, item), np.float32(EARTH_KM)
    return record[Stat.X] * radius, record[Stat.Y] * radius, record[Stat.Z] * radius


@inner
def _closeness(square_km: np.float32) -> np.float32:
    """From 0 at the far side of the globe to about 2.6 on the spot, by the log of the distance."""
    return np.float32(_FURTHEST - np.log(square_km + np.float32(0.001))) / np.float32(10)


@inner
def _haunts(counts: Counts, history: History, friends: Ints) -> Ints:
    """The person's liked items, newest first; failing any, their friends' favourites."""
    haunts, found = np.empty(PLACES, np.int32), 0
    for event in range(len(history.items) - 1, max(0, len(history.items) - PLACES) - 1, -1):
        if history.weights[event] > 0:
            haunts[found] = history.items[event]
            found += 1
    if not found:
        starts, items, _ = counts.favourites
        for rank in range(PLACES):
            for friend in friends[:PLACES]:
                if found < PLACES and starts[friend] + rank < starts[friend + 1]:
                    haunts[found] = items[starts[friend] + rank]
                    found += 1
    return haunts[:found]


@inner
def _places(shelf: Shelf, haunts: Ints) -> Floats:
    """[places, 4]: the positions of those that have one, and weights that sum to 1."""
    places, found = np.empty((len(haunts), 4), np.float32), 0
    weight, total = 1.0, 0.0
    for item in haunts:
        x, y, z = position(shelf, item)
        if x != 0 or y != 0 or z != 0:
            places[found, 0], places[found, 1], places[found, 2], places[found, 3] = x, y, z, weight
            found, total, weight = found + 1, total + weight, weight * _FADING
    for place in range(found):
        places[place, 3] /= total
    return places[:found]
