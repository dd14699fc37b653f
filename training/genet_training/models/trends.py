"""A log's events as the signals that the service counts, in the order in which they came."""

import numpy as np

from genet_core.compiled.arrays import Ints, Mask
from genet_core.model import trends
from genet_training.data.log import Log

HALF_LIFE_SHARE = 0.0003  # The shortest half-life is this share of all events,
HALF_LIVES = 30, 3000  # within these bounds.
LINKED_HALF_LIVES = 5  # A model keeps the links of so many of their half-lives.
SIGNALS_AT_ONCE = 2**20
_SPREADER = 2654435761  # Knuth's multiplier, which gives people with close numbers distant tags


def half_life(events: int) -> float:
    return float(np.clip(HALF_LIFE_SHARE * events, *HALF_LIVES))


def in_order(log: Log, chosen: Mask) -> Ints:
    """The chosen events that are in favour of their item, oldest first."""
    events = np.flatnonzero(chosen & (log.weights > 0))
    ordered: Ints = events[np.argsort(log.progress[events], kind="stable")]
    return ordered


def signals(log: Log, events: Ints) -> Ints:
    rows, people = np.empty((len(events), trends.SIGNAL_WIDTH), np.int32), log.people[events]
    rows[:, trends.TAG] = (people.astype(np.int64) * _SPREADER >> 16) % trends.TAGS
    for back in range(1 + trends.PREVIOUS):
        own = events - back >= log.starts[people]
        rows[:, trends.ITEM + back] = np.where(own, log.items[(events - back).clip(0)], -1)
    return rows


def counted(log: Log, shortest: float) -> trends.SavedTrends:
    """The trends at the end of the log, with nothing yet counted as fresh."""
    state = trends.blank_trends(log.shape[1], shortest)
    events = in_order(log, np.ones(len(log), np.bool_))
    unlinked = len(events) - int(LINKED_HALF_LIVES * trends.LINK_HALF_LIVES * shortest)
    for start in range(0, len(events), SIGNALS_AT_ONCE):
        rows = signals(log, events[start : start + SIGNALS_AT_ONCE])
        rows[: max(unlinked - start, 0), trends.FIRST_PREVIOUS :] = -1
        trends.fold(state, rows)
    saved = trends.saved(state)
    clock = saved.trends.clock
    clock[trends.TRAINED], clock[trends.NEWEST_TIME] = clock[trends.NOW], log.times.max(initial=0)
    saved.trends.tallies[:, trends.Tally.FRESH] = saved.trends.strengths[:, trends.FRESH] = 0
    return saved
