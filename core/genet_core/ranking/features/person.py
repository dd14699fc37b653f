"""Features of the person alone, which tell the ranker how far to trust each of the others."""

import numpy as np

from genet_core.compiled.arrays import Floats
from genet_core.compiled.decorators import inner
from genet_core.inputs.times import DAY, MINUTE
from genet_core.model.histories import VISIT_WINDOW
from genet_core.model.item_table import Stat, record_of
from genet_core.ranking.features.context import Context
from genet_core.ranking.features.habits import LONGEST_GAP, SESSION_GAP

SUMMED_EVENTS = 100  # This many of the newest events describe the person.


@inner
def experience(context: Context, length: Floats, trained: Floats) -> None:
    """log(1 + the person's events), and whether the model was trained on them."""
    length[:] = np.log1p(min(len(context.person.history.items), VISIT_WINDOW))
    trained[:] = context.person.row >= 0


@inner
def leanings(context: Context, habit: Floats, mainstream: Floats, last_audience: Floats) -> None:
    """The share of their events that are repeats; the audience of their items, and of the last."""
    items, seen = context.person.history.items[-SUMMED_EVENTS:], context.scratch.tallies
    if not len(items):
        return
    repeated = audience = np.float32(0)
    for item in items:
        repeated = np.float32(repeated + seen[item] / len(items))
        audience = np.float32(
            audience + record_of(context.item_table, item)[Stat.AUDIENCE] / len(items)
        )
        seen[item] = 1
    for item in items:
        seen[item] = 0
    habit[:], mainstream[:] = repeated, audience
    last_audience[:] = record_of(context.item_table, items[-1])[Stat.AUDIENCE]


@inner
def intent(context: Context, last_weight: Floats) -> None:
    """The log of the weight of their newest event, if it was in favour of its item."""
    weights = context.person.history.weights
    if len(weights) and weights[-1] > 0:
        last_weight[:] = np.log(weights[-1])


@inner
def pace(context: Context, last_gap: Floats, burst: Floats, idle: Floats) -> None:
    """Logarithms of the minutes between the last two events, the last session's events, and the
    days that the person has been idle.
    """
    times = context.person.history.times[-SUMMED_EVENTS:]
    idle[:] = np.log1p(context.person.idle / DAY)
    if len(times) > 1 and times[-2]:
        last_gap[:] = np.log1p(min(max(times[-1] - times[-2], 0), LONGEST_GAP) / MINUTE)
        events = 1
        while events < len(times) and times[-events] - times[-events - 1] < SESSION_GAP:
            events += 1
        burst[:] = np.log(events)


@inner
def sociability(context: Context, circle: Floats) -> None:
    """log(1 + the person's friends)."""
    circle[:] = np.log1p(len(context.person.friends))
