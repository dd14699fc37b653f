"""Features from how far a candidate lies from where the person goes."""

import numpy as np

from genet_core.arrays import Floats, Ints, kernel
from genet_core.features.names import F
from genet_core.histories import History
from genet_core.hyperedges import EARTH_KM
from genet_core.items import Shelf, Stat, record_of
from genet_core.model import Counts

PLACES = 96
_FADING = 0.98
_FURTHEST = np.float32(np.log((2 * EARTH_KM) ** 2))


@kernel
def describe_places(
    shelf: Shelf, counts: Counts, history: History, friends: Ints, items: Ints, rows: Floats
) -> None:
    places = _places(shelf, _haunts(counts, history, friends))
    if not places.shape[1]:
        return
    xs, ys, zs, weights = places[0], places[1], places[2], places[3]
    radius, one = np.float32(EARTH_KM), np.float32(1)
    for slot, item in enumerate(items):
        record = record_of(shelf, item)
        x, y, z = record[Stat.X] * radius, record[Stat.Y] * radius, record[Stat.Z] * radius
        if x == 0 and y == 0 and z == 0:
            continue
        block = district = city = np.float32(0)
        nearest = np.float32(1e12)
        for i in range(len(xs)):
            square = (xs[i] - x) ** 2 + (ys[i] - y) ** 2 + (zs[i] - z) ** 2
            nearest = min(nearest, square)
            block += weights[i] / (one + square * np.float32(1 / 0.2**2))
            district += weights[i] / (one + square * np.float32(1 / 2**2))
            city += weights[i] / (one + square * np.float32(1 / 30**2))
        last = (xs[0] - x) ** 2 + (ys[0] - y) ** 2 + (zs[0] - z) ** 2
        rows[slot, F.CLOSE_TO_LAST] = _closeness(last)
        rows[slot, F.CLOSE_TO_ANY] = _closeness(nearest)
        rows[slot, F.BLOCK] = np.sqrt(block)
        rows[slot, F.DISTRICT] = np.sqrt(district)
        rows[slot, F.CITY] = np.sqrt(city)


@kernel
def _closeness(square_km: float) -> np.float32:
    """From 0 at the far side of the globe to about 2.6 on the spot, by the log of the distance."""
    return np.float32(_FURTHEST - np.log(np.float32(square_km + 0.001))) / np.float32(10)


@kernel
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


@kernel
def _places(shelf: Shelf, haunts: Ints) -> Floats:
    """[4, places]: the coordinates in km of those that have any, and weights that sum to 1."""
    places, found = np.empty((4, len(haunts)), np.float32), 0
    weight, total = 1.0, 0.0
    for item in haunts:
        record = record_of(shelf, item)
        if record[Stat.X] != 0 or record[Stat.Y] != 0 or record[Stat.Z] != 0:
            for axis in range(3):
                places[axis, found] = record[Stat.X.value + axis] * np.float32(EARTH_KM)
            places[3, found] = weight
            found, total, weight = found + 1, total + weight, weight * _FADING
    for i in range(found):
        places[3, i] /= total
    return places[:, :found].copy()
