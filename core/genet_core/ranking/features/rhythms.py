"""Features from the time that a list is for. All are zero where the times are unknown."""

import numpy as np

from genet_core.compiled.arrays import Floats
from genet_core.compiled.decorators import inner
from genet_core.inputs.times import DAY, HOUR, MINUTE
from genet_core.model.histories import VISIT_DECAY, VISIT_WINDOW, newest_first
from genet_core.ranking.features.context import Context, square_roots
from genet_core.ranking.features.habits import LONGEST_GAP

HOURS_OFF, DAYS_OFF = (
    2.5,
    0.75,
)  # An event this far from the time of day, or of week, counts nothing.
WEEK = 7 * DAY


@inner
def pause(context: Context, now_gap: Floats) -> None:
    """log(1 + the minutes since the person's last event)."""
    times = context.person.history.times
    if len(times) and times[-1]:
        now_gap[:] = np.log1p(_elapsed(context.person.now, times[-1]) / MINUTE)


@inner
def own_rhythms(
    context: Context, now_elapsed: Floats, now_daily: Floats, now_weekly: Floats, now_due: Floats
) -> None:
    """How the person's own events with the item fall around the present time.

    `now_elapsed` is log(1 + the minutes since the last). The next two are square roots of those on
    earlier days at this time of day, and of week. `now_due` is 1 when the time since the last is
    their mean interval, and falls on both sides.
    """
    history, slots, now = context.person.history, context.scratch.slots, context.person.now
    if not len(history.times) or not history.times[-1]:
        return
    spans, fading = np.zeros((len(context.items), 3)), 1.0  # the newest, the oldest, and intervals
    for event in newest_first(history, VISIT_WINDOW):
        slot, time = slots[history.items[event]], history.times[event]
        if slot >= 0 and time and history.weights[event] > 0:
            if not spans[slot, 0]:
                spans[slot, 0] = spans[slot, 1] = time
            elif spans[slot, 1] - time > HOUR:
                spans[slot, 1], spans[slot, 2] = time, spans[slot, 2] + 1
            now_daily[slot] += fading * _in_phase(now - time, DAY, HOURS_OFF * HOUR)
            now_weekly[slot] += fading * _in_phase(now - time, WEEK, DAYS_OFF * DAY)
        fading *= VISIT_DECAY
    for slot, (newest, oldest, intervals) in enumerate(spans):
        if newest:
            elapsed = _elapsed(now, newest)
            now_elapsed[slot] = np.log1p(elapsed / MINUTE)
            if intervals:
                ratio = elapsed * intervals / (newest - oldest)
                now_due[slot] = 2 * ratio / (1 + ratio * ratio)
    square_roots((now_daily, now_weekly))


@inner
def _elapsed(now: float, then: float) -> float:
    return min(max(now - then, 0.0), LONGEST_GAP)


@inner
def _in_phase(seconds: float, period: float, tolerance: float) -> float:
    """1 after one or more whole periods, falling to 0 at the tolerance."""
    periods = np.rint(seconds / period)
    return max(0.0, 1 - abs(seconds - periods * period) / tolerance) if periods > 0 else 0.0
