"""Features from the person's own past."""

import numpy as np

from genet_core.compiled.arrays import Floats, Ints
from genet_core.compiled.decorators import inner
from genet_core.model.histories import History
from genet_core.model.item_table import Shelf, Stat, record_of
from genet_core.ranking.features.names import FEATURES, F

RECALLED = 2000  # the newest events that count as visits
HOUR = 3600
LONGEST_HOURS = 24 * 365
BURST_GAP = 1800  # seconds of quiet that end a sitting
_SUMMED = 100  # the newest events that describe the person


@inner
def describe_habits(history: History, slots: Ints, rows: Floats) -> None:
    """How often, how lately and at what hour the person had each candidate."""
    items, weights, times = history
    length, recent, slow = len(items), 1.0, 1.0
    for event in range(length - 1, max(0, length - RECALLED) - 1, -1):
        slot = slots[items[event]]
        if slot >= 0 and weights[event] > 0:
            hours = max(times[-1] - times[event], 0) / HOUR if times[event] else 0.0
            if rows[slot, F.VISITS] == 0:
                rows[slot, F.FRESHNESS] = 1 / np.sqrt(length - event)
                rows[slot, F.HOURS_SINCE] = np.log1p(min(hours, LONGEST_HOURS))
            rows[slot, F.VISITS] += 1
            rows[slot, F.VISITS_RECENT] += recent * weights[event]
            rows[slot, F.VISITS_SLOW] += slow * weights[event]
            if hours > 12:
                rows[slot, F.SAME_HOUR] += slow * max(0, 1 - abs((hours + 14) % 24 - 12) / 4)
        recent, slow = max(recent * 0.9, 1e-9), slow * 0.99
    _describe_routes(items[-RECALLED:], slots, rows)
    for slot in range(len(rows)):
        if rows[slot, F.VISITS] > 0:
            rows[slot, F.VISITS] = np.log1p(rows[slot, F.VISITS])
            for column in (
                F.VISITS_RECENT,
                F.VISITS_SLOW,
                F.SAME_HOUR,
                F.AFTER_LAST,
                F.AFTER_RECENT,
            ):
                rows[slot, column] = np.sqrt(rows[slot, column])


@inner
def _describe_routes(items: Ints, slots: Ints, rows: Floats) -> None:
    """What this person had around their last few items, the other times that they had those."""
    length = len(items)
    for back in range(min(4, length)):
        for event in range(length - 1 - back):
            if items[event] != items[length - 1 - back]:
                continue
            for other in range(max(0, event - 4), min(event + 6, length - 1 - back)):
                slot = slots[items[other]]
                if other != event and slot >= 0:
                    rows[slot, F.AFTER_RECENT] += 0.7**back / abs(other - event) ** 0.5
                    if back == 0 and other > event:
                        rows[slot, F.AFTER_LAST] += 1 / (other - event) ** 2


@inner
def describe_person(shelf: Shelf, history: History, tallies: Floats) -> Floats:
    """A feature row with only the columns that all of a person's candidates share."""
    row = np.zeros(FEATURES, np.float32)
    items, times = history.items[-_SUMMED:], history.times[-_SUMMED:]
    if not len(items):
        return row
    for item in items:
        row[F.HABIT] += tallies[item] / len(items)
        row[F.MAINSTREAM] += record_of(shelf, item)[Stat.AUDIENCE] / len(items)
        tallies[item] = 1
    for item in items:
        tallies[item] = 0
    row[F.LENGTH] = np.log1p(min(len(history.items), RECALLED))
    row[F.LAST_AUDIENCE] = record_of(shelf, items[-1])[Stat.AUDIENCE]
    if len(items) > 1 and times[-2]:
        row[F.LAST_GAP] = np.log1p(min(max(times[-1] - times[-2], 0), LONGEST_HOURS * HOUR) / 60)
        burst = 1
        while burst < len(times) and times[-burst] - times[-burst - 1] < BURST_GAP:
            burst += 1
        row[F.BURST] = np.log(burst)
    return row
