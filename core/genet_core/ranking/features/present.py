"""Features from what everyone is doing now. Ages are in events, as `trends.py` explains."""

import numpy as np

from genet_core.compiled.arrays import Floats
from genet_core.compiled.decorators import inner
from genet_core.model.histories import FAST_DECAY, newest_first
from genet_core.model.item_table import Stat, record_of
from genet_core.model.trends import (
    FADED,
    FRESH,
    HALF_LIFE,
    LINKS,
    NOW,
    PREVIOUS,
    TRAINED,
    Tally,
    faded,
    links_of,
    mass,
)
from genet_core.ranking.features.context import Context, square_roots

SMALL_COUNT = 0.25  # Counts are taken in this unit, so that the logarithm tells 0 from 1 well.
CHANCE, LEAST_EXPECTED = 1.5, 4  # `rise` allows this count to chance, and this much variance.
SURGE_PEOPLE, SURGE_FACTOR = 8, 3  # A surge is what passes this count, and so many times the usual.
PSEUDO_LINKS = 2  # Shares of an item's links are taken as if it had this much more strength.


@inner
def live_counts(
    context: Context,
    count_fast: Floats,
    count_medium: Floats,
    count_slow: Floats,
    count_slowest: Floats,
    count_fresh: Floats,
    count_lift: Floats,
    count_reach: Floats,
    count_age: Floats,
    count_quiet: Floats,
    untrained: Floats,
    rise: Floats,
    surge: Floats,
) -> None:
    """Logarithms of the item's faded counts, its people since training, those over what training
    would expect, its whole audience, and the half-lives since its first and its last event.

    `rise` sums by how many standard deviations the three quicker counts pass the slowest. `surge`
    is the share of the latest events that it has beyond doubt, and beyond its share in training.
    """
    trends, slots, _ = context.live
    clock, whole = trends.clock, max(mass(trends, 3), 1.0)
    masses = mass(trends, 0), mass(trends, 1), mass(trends, 2)
    trained, since = max(clock[TRAINED], 1.0), clock[NOW] - clock[TRAINED]
    for slot, item in enumerate(context.items):
        record, row = record_of(context.item_table, item), trends.tallies[slots[item]]
        untrained[slot], fresh = record[Stat.NEW], row[Tally.FRESH]
        log_audience = np.float32(0) if record[Stat.NEW] else record[Stat.AUDIENCE]
        audience = np.exp(log_audience) - 1
        count_reach[slot] = _log1p(audience + fresh) if fresh else log_audience
        count_fresh[slot] = _log1p(fresh)
        count_lift[slot] = count_fresh[slot] - _log1p(audience / trained * since)
        if not row[Tally.LAST]:
            continue
        counts = faded(trends, slots[item])
        count_fast[slot] = _log1p(counts[0] / SMALL_COUNT)
        count_medium[slot] = _log1p(counts[1] / SMALL_COUNT)
        count_slow[slot] = _log1p(counts[2] / SMALL_COUNT)
        count_slowest[slot] = _log1p(counts[3] / SMALL_COUNT)
        count_age[slot] = _log1p((clock[NOW] - row[Tally.FIRST]) / clock[HALF_LIFE])
        count_quiet[slot] = _log1p((clock[NOW] - row[Tally.LAST]) / clock[HALF_LIFE])
        for scale in range(3):
            count, expected = counts[scale], counts[3] * masses[scale] / whole
            if count > expected + CHANCE:
                rise[slot] += (count - expected - CHANCE) / np.sqrt(expected + LEAST_EXPECTED)
            if count > SURGE_PEOPLE and scale < 2:
                share = (count - SURGE_PEOPLE) / masses[scale] - SURGE_FACTOR * audience / trained
                surge[slot] = max(surge[slot], share)
        rise[slot] = _log1p(rise[slot])


@inner
def _log1p(value: float) -> np.float32:
    """Coarser than NumPy's near 0, and several times as quick."""
    return np.log(np.float32(1 + value)) if value > 1e-3 else np.float32(0)


@inner
def live_links(
    context: Context,
    live_last: Floats,
    live_recent: Floats,
    live_fresh_last: Floats,
    live_fresh_recent: Floats,
) -> None:
    """Square roots of the item's share of the links from the last item liked, and from recent ones.

    Those links are faded in the first two, and all since training in the others.
    """
    (trends, slots, rows), history = context.live, context.person.history
    places, last, fading, found = context.scratch.slots, 1.0, 1.0, False
    for event in newest_first(history, PREVIOUS):
        if history.weights[event] <= 0:
            continue
        row, left = links_of(trends, slots[history.items[event]])
        recent = fading * history.weights[event]
        if row >= 0:
            strengths, found = trends.strengths[row], True
            lately = left / (left * strengths[FADED].sum() + PSEUDO_LINKS)
            freshly = 1 / (strengths[FRESH].sum() + PSEUDO_LINKS)
            for link in range(LINKS):
                item = rows[trends.links[row, link]]
                if item >= 0 and places[item] >= 0:
                    slot = places[item]
                    live_last[slot] += last * lately * strengths[FADED, link]
                    live_recent[slot] += recent * lately * strengths[FADED, link]
                    live_fresh_last[slot] += last * freshly * strengths[FRESH, link]
                    live_fresh_recent[slot] += recent * freshly * strengths[FRESH, link]
        last, fading = 0.0, fading * FAST_DECAY
    if found:
        square_roots((live_last, live_recent, live_fresh_last, live_fresh_recent))
