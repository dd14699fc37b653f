"""Features from the person's own events with the candidate."""

import numpy as np

from genet_core.compiled.arrays import Floats
from genet_core.compiled.decorators import inner
from genet_core.inputs.times import DAY, HOUR, MINUTE
from genet_core.model.histories import (
    FAST_DECAY,
    HISTORY_WINDOW,
    VISIT_DECAY,
    VISIT_WINDOW,
    newest_first,
)
from genet_core.ranking.features.context import Context, square_roots

LONGEST_GAP = 365 * DAY  # A longer time since an event counts as this long.
SESSION_GAP = 30 * MINUTE  # A pause this long ends a session.
SAME_TIME = 1  # Events within this many seconds of each other came together, as a basket does.
RECENT_DECAY = 0.9  # In `visits_recent`, each event weighs this share of the one after it.
LEAST_FADING = 1e-9  # keeps that weight clear of the slow subnormal floats
# The next event is expected this long after the last, give or take the tolerance, in hours.
EXPECTED_HOURS, HOURS_TOLERANCE = 2, 4
ROUTINE_ITEMS = 4  # A routine is looked for around this many of the person's newest items,
STEPS_BEFORE, STEPS_AFTER = 4, 5  # within these distances of their earlier events.


@inner
def own_visits(
    context: Context,
    visits: Floats,
    visits_recent: Floats,
    visits_slow: Floats,
    freshness: Floats,
    hours_since: Floats,
    same_hour: Floats,
    weight_last: Floats,
    weight_top: Floats,
) -> None:
    """How often, how lately, at what hour of the day and how keenly the person had the item.

    `visits` is log(1 + n), and the next two are square roots of the same events, fading quickly
    and slowly. `freshness` falls with the number of events since the last of them, and
    `hours_since` grows with the time from it to the person's newest event. The last two tell
    a view from a cart or a purchase: the log of the weight of the last event, and of the heaviest.
    """
    history, slots = context.person.history, context.scratch.slots
    items, weights, times = history
    recent, slow, visited = 1.0, 1.0, False
    for event in newest_first(history, VISIT_WINDOW):
        slot = slots[items[event]]
        if slot >= 0 and weights[event] > 0:
            hours = max(times[-1] - times[event], 0) / HOUR if times[event] else 0.0
            if visits[slot] == 0:
                freshness[slot] = 1 / np.sqrt(len(items) - event)
                hours_since[slot] = np.log1p(min(hours, LONGEST_GAP / HOUR))
                weight_last[slot] = weights[event]
            weight_top[slot] = max(weight_top[slot], weights[event])
            visits[slot] += 1
            visits_recent[slot] += recent * weights[event]
            visits_slow[slot] += slow * weights[event]
            same_hour[slot] += slow * _same_hour(hours)
            visited = True
        recent, slow = max(recent * RECENT_DECAY, LEAST_FADING), slow * VISIT_DECAY
    if visited:
        square_roots((visits_recent, visits_slow, same_hour))
        for slot in range(len(visits)):
            if visits[slot] > 0:
                visits[slot] = np.log1p(visits[slot])
                weight_last[slot] = np.log(weight_last[slot])
                weight_top[slot] = np.log(weight_top[slot])


@inner
def this_session(context: Context, session_weight: Floats, same_time: Floats) -> None:
    """What the person has done with the item in the session that is under way, if one is.

    `session_weight` is the log of the weight of their heaviest event with it, where that is above
    the usual 1. `same_time` is whether one came together with their newest event.
    """
    history, slots, later = context.person.history, context.scratch.slots, context.person.now
    items, weights, times = history
    for event in newest_first(history, HISTORY_WINDOW):
        if not times[event] or later - times[event] >= SESSION_GAP:
            break
        slot, later = slots[items[event]], times[event]
        if slot >= 0 and weights[event] > 0:
            session_weight[slot] = max(session_weight[slot], np.log(weights[event]))
            if times[-1] - times[event] <= SAME_TIME:
                same_time[slot] = 1


@inner
def _same_hour(hours_ago: float) -> float:
    """1 for an event of an earlier day at the hour when the next one is expected, falling to 0."""
    hours_off = abs((hours_ago + EXPECTED_HOURS + 12) % 24 - 12)
    return max(0.0, 1 - hours_off / HOURS_TOLERANCE) if hours_ago > 12 else 0.0


@inner
def routines(context: Context, after_last: Floats, after_recent: Floats) -> None:
    """Whether the person had the item around earlier events with their newest items.

    `after_last` counts it after the very last item, and `after_recent` on either side of the last
    few. Both fall with the distance, and are square roots.
    """
    items, slots = context.person.history.items[-VISIT_WINDOW:], context.scratch.slots
    found = False
    for back in range(min(ROUTINE_ITEMS, len(items))):
        newest = len(items) - 1 - back
        for event in range(newest):
            if items[event] != items[newest]:
                continue
            for other in range(max(0, event - STEPS_BEFORE), min(event + STEPS_AFTER + 1, newest)):
                slot = slots[items[other]]
                if other != event and slot >= 0:
                    after_recent[slot] += FAST_DECAY**back / abs(other - event) ** 0.5
                    if back == 0 and other > event:
                        after_last[slot] += 1 / (other - event) ** 2
                    found = True
    if found:
        square_roots((after_last, after_recent))
