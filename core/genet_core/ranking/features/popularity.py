"""Features of how the item fares with everyone."""

import numpy as np

from genet_core.compiled.arrays import Floats
from genet_core.compiled.decorators import inner
from genet_core.inputs.times import DAY
from genet_core.model.item_table import Stat, record_of
from genet_core.model.model import ERA_STEPS
from genet_core.ranking.features.context import Context


@inner
def statistics(
    context: Context,
    events: Floats,
    audience: Floats,
    trend: Floats,
    returns: Floats,
    approval: Floats,
    kin: Floats,
) -> None:
    """The item's statistics of the same names, which `Stat` explains."""
    for slot, item in enumerate(context.items):
        record = record_of(context.item_table, item)
        events[slot] = record[Stat.EVENTS]
        audience[slot] = record[Stat.AUDIENCE]
        trend[slot] = record[Stat.TREND]
        returns[slot] = record[Stat.RETURNS]
        approval[slot] = record[Stat.APPROVAL]
        kin[slot] = record[Stat.KIN]


@inner
def release(context: Context, dated: Floats, since_release: Floats) -> None:
    """Whether the item has a date of release, and log(1 + the days from that to the list)."""
    today = context.person.now / DAY
    for slot, item in enumerate(context.items):
        released = record_of(context.item_table, item)[Stat.RELEASED]
        if released and today:
            dated[slot], since_release[slot] = 1, np.log1p(max(today - released, 0))


@inner
def at_last_event(context: Context, era: Floats, age: Floats) -> None:
    """How the item stood when the person was last active, or else at the end of the data.

    `era` is log(1 + its events) in that period. `age` is the fourth root of the days since its
    first event, and negative if that was still to come. Only versions of format 1 weigh these.
    """
    periods, eras, times = context.counts.periods, context.counts.eras, context.person.history.times
    if not len(periods) or not len(times):
        return
    moment = min(times[-1], periods[-1]) or periods[-1]
    period = np.searchsorted(periods[1:-1], moment)
    now, records = np.float32((moment - periods[0]) / DAY), context.item_table.records
    for slot, item in enumerate(context.items):
        if item < len(eras):
            days = now - records[item, Stat.FIRST_SEEN]
            era[slot] = eras[item, period] / np.float32(ERA_STEPS)
            age[slot] = np.sign(days) * np.sqrt(np.sqrt(abs(days)))
