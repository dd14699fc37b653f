"""Whether the events that the current version has learnt are still there, as they were.

Two kinds of loss are ordinary: a rolling window drops the oldest events, and an item that leaves
the catalogue may take its events along.
"""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np
import polars as pl

from genet_core.inputs.times import DAY
from genet_training.optim import sampling
from genet_training.validation.succession import (
    FEWEST,
    LEAST_KEPT,
    NEARLY_ALL,
    Succession,
    falls_short,
    part,
)

MOST_USERS, MOST_EACH = 5000, 200  # The sample: so many users, and the newest events of each.
STRAY = 0.05  # This share of events may lie outside the span of time that the data covers.
DRIFT = 0.25  # A time may move by a day, as with a change of zone, or by this share of the span.
# For the newest tenth of the sample, its newer half and all of it: the share that must be kept.
STRETCHES = {"newest": (0.1, LEAST_KEPT), "newer": (0.5, NEARLY_ALL), "known": (1, 0.75)}
# Without times no event is known to be old, so new events may push out up to this share more.
TURNOVER = 0.35

_PAIR = ["user", "item"]
_kept, _time = pl.col("kept"), pl.col("time")


@dataclass(frozen=True)
class KnownEvents:
    """A sample of the current version's events, by `person` and then in order.

    `user` and `item` are rows of the corpus, or -1. `place` is the row of the corpus's event with
    that user and item and the nearest time. An event is `kept` if there is one, and its time
    agrees. It is `due` unless it has aged out: it is older than the new data, or than all that is
    left of its person's history.
    """

    data: Succession
    events: pl.DataFrame
    timed: bool

    @classmethod
    def of(cls, data: Succession, random: np.random.Generator) -> KnownEvents:
        events = _with_nearest(_sample(data, random), data)
        first, last = np.quantile(events["time"], [STRAY, 1 - STRAY]) if len(events) else (0, 0)
        timed = bool(0 < first < last)
        kept = pl.col("place").is_not_null()
        aged = (_kept.any() & (_kept.cum_sum() == 0)).over("person")
        if timed:
            drift = min(DAY, DRIFT * (last - first))
            kept &= (pl.col("time_now") - _time).abs() <= drift
            aged &= _time <= pl.col("first_now") + drift
            aged |= _time < float(np.quantile(data.corpus.log.times, STRAY))
        return cls(data, events.with_columns(kept=kept).with_columns(due=_kept | ~aged), timed)

    @property
    def doubt(self) -> str | None:
        """How many are gone, if the rest are too few to show that this is the same shop."""
        kept, size = len(self.events.filter(_kept)), len(self.events)
        if not falls_short(kept, size):
            return None
        return f"{part(size - kept, size)} known events are gone"

    def changes(self) -> Iterator[str]:
        """Only the first finding is told, since it would cause the later ones too."""
        for check in (self._stale, self._retimed, self._retired, self._missing, self._reordered):
            if change := check():
                yield change
                return

    def _stale(self) -> str | None:
        """A version keeps no session's times, but its periods hold equally many events each."""
        data, end = self.data, float(self.data.corpus.log.times.max())
        times = data.current.counts.periods[1:] if data.mostly_anonymous else data.before.times
        times = times[times <= horizon(data)]
        if not len(times):
            return None
        later = np.mean(times > end + min(DAY, STRAY * float(np.ptp(times))))
        if later <= STRAY or later * data.events_before < FEWEST:
            return None
        now = f"end on {_date(end)}" if end else "have no times"
        return f"the events {now}, and the current version's end on {_date(float(times.max()))}"

    def _retimed(self) -> str | None:
        moved = len(self.events.filter(pl.col("place").is_not_null(), ~_kept))
        if not falls_short(len(self.events) - moved, len(self.events)):
            return None
        return f"{part(moved, len(self.events))} known events now have another time"

    def _retired(self) -> str | None:
        due = self.events.filter("due")
        gone = len(due.filter(pl.col("item") < 0))
        if not falls_short(len(due) - gone, len(due)):
            return None
        return f"{part(gone, len(due))} known events are on items that are gone"

    def _missing(self) -> str | None:
        expected = self.events.filter("due", pl.col("item") >= 0)
        stretches = STRETCHES if self.timed else {"known": (1, NEARLY_ALL - self._turnover())}
        for name, (share, least) in stretches.items():
            since = self.events["time"].quantile(1 - share, "lower") or 0
            events = expected.filter(_time >= since)
            lost = events.filter(~_kept)
            if falls_short(len(events) - len(lost), len(events), least):
                return (
                    f"{part(len(lost), len(events))} {name} events of the current version are "
                    f"missing, {(lost['user'] < 0).sum():,} of them along with their user"
                )
        return None

    def _turnover(self) -> float:
        """The share of the current version's events that new ones can have pushed out."""
        size = len(self.data.corpus.log) / max(self.data.events_before, 1)
        kept = len(self.events.filter(_kept)) / max(len(self.events), 1)
        return float(np.clip(size - kept, 0, TURNOVER))

    def _reordered(self) -> str | None:
        """Events with equal times may swap, and repeats of one item cannot be told apart."""
        single = self.events.filter(_kept, ~pl.col("repeated"))
        steps = single.with_columns(onward=pl.col("place").diff() >= 0).filter(
            pl.col("person").diff() == 0, (_time.diff() > 0) | (pl.col("time_now") == 0)
        )
        onward = len(steps.filter("onward"))
        if not falls_short(onward, len(steps), NEARLY_ALL):
            return None
        return f"{part(len(steps) - onward, len(steps))} known events are in another order"


def _sample(data: Succession, random: np.random.Generator) -> pl.DataFrame:
    log, active = data.before, np.flatnonzero(data.before.lengths)
    people = active[sampling.some(len(active), MOST_USERS, random)]
    ends = log.starts[people + 1]
    newest = log.spans(np.maximum(log.starts[people], ends - MOST_EACH), ends)
    people = np.repeat(people, np.diff(newest.starts))
    user, item = data.users[people], data.items[newest.items]
    sample = pl.DataFrame({"person": people, "user": user, "item": item, "time": newest.times})
    return sample.filter(_time <= horizon(data))


def horizon(data: Succession) -> float:
    """Later times in the current version are mistakes, which the new data need not repeat."""
    return max(time.time(), float(data.corpus.log.times.max()))


def _with_nearest(sample: pl.DataFrame, data: Succession) -> pl.DataFrame:
    log = data.corpus.log
    places = np.flatnonzero(np.isin(log.people, sample["user"].unique()))
    now = pl.DataFrame(
        {"user": log.people[places], "item": log.items[places], "time_now": log.times[places]}
    ).with_columns(place=places, repeated=pl.struct(_PAIR).is_duplicated())
    joined = (
        sample.with_row_index()
        .sort("time")
        .join_asof(
            now.sort("time_now"),
            left_on="time",
            right_on="time_now",
            by=_PAIR,
            strategy="nearest",
            check_sortedness=False,
        )
    )
    firsts = now.group_by("user").agg(first_now=pl.col("time_now").min())
    return joined.join(firsts, "user", "left").sort("index").drop("index")


def _date(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M}"
