"""Whether the data has kept its size and its proportions."""

from collections.abc import Iterator, Mapping

import numpy as np
import polars as pl

from genet_core.compiled.arrays import Floats, Ints
from genet_core.model.item_table import Stat
from genet_training.data.log import Log
from genet_training.validation.succession import (
    FEWEST,
    LEAST_KEPT,
    NEARLY_ALL,
    Succession,
    falls_short,
    part,
)

FILED = "events in files"  # a line of a model's summary
MORE_AGAINST = 0.1  # The share of events that count against their item may rise by this much.
BUSIEST = 50  # Up to so many users, or items,
MORE_CONCENTRATED = 0.25  # may together gain this share of all events.


def shrinkage(data: Succession, filed: int) -> Iterator[str]:
    """`filed` events came from files, whose loss the service's own events must not hide."""
    log, summary = data.corpus.log, data.current.metadata.summary
    people = int(np.count_nonzero(data.before.lengths)) + summary["anonymous sessions"]
    distinct = _distinct(data.before) + data.anonymous_events
    amounts = {
        "distinct events": (distinct, _distinct(log)),
        "people with events": (people, int(np.count_nonzero(log.lengths))),
        "items": (len(data.items), log.shape[1]),
    }
    if filed < len(log):
        amounts[FILED] = (summary.get(FILED, 0) * distinct // summary["events"], filed)
    return _falls(amounts)


def smaller(before: Mapping[str, int], now: Mapping[str, int]) -> Iterator[str]:
    """The same test, on the summaries of two versions."""
    return _falls({name: (before.get(name, 0), now[name]) for name in ("events", "users", "items")})


def duplicates(data: Succession) -> Iterator[str]:
    """Without times a duplicate looks like a repeat, so data that has repeats gets more room."""
    log, repeats = data.corpus.log, data.current.metadata.repeats
    unknown = repeats and (data.mostly_anonymous or not log.times.any())
    usual = _distinct(data.before) / len(data.before) if len(data.before) else 1
    if falls_short(now := _distinct(log), usual * len(log), LEAST_KEPT if unknown else NEARLY_ALL):
        yield f"{part(len(log) - now, len(log))} events are duplicates, up from {1 - usual:.0%}"


def dislikes(data: Succession) -> Iterator[str]:
    log, events = data.corpus.log, data.current.metadata.summary["events"]
    usual = max(0, 1 - _likes(data).sum() / events)
    against = len(log) - len(log.liked)
    if against > (usual + MORE_AGAINST) * len(log) + FEWEST:
        yield f"{part(against, len(log))} events count against their item, up from {usual:.0%}"


def concentration(data: Succession) -> Iterator[str]:
    log = data.corpus.log
    counts = {"items": (_likes(data), log.likes), "people": (data.before.lengths, log.lengths)}
    for name, (before, now) in counts.items():
        usual, shares = _top_shares(before), _top_shares(now)
        top = int(np.argmax(shares - usual))
        if shares[top] - usual[top] > MORE_CONCENTRATED + FEWEST / now.sum():
            yield (
                f"the busiest {top + 1} of {len(now):,} {name} have {shares[top]:.0%} of the "
                f"events, up from {usual[top]:.0%}"
            )


def _falls(amounts: Mapping[str, tuple[int, int]]) -> Iterator[str]:
    for name, (before, now) in amounts.items():
        if falls_short(now, before):
            yield f"{name} fell from {before:,} to {now:,}"


def _distinct(log: Log) -> int:
    return pl.DataFrame({"person": log.people, "item": log.items, "time": log.times}).n_unique()


def _likes(data: Succession) -> Ints:
    """For each item of the current version, the events in its favour, anonymous ones too."""
    logarithms = data.current.records[:, Stat.EVENTS].astype(np.float64)
    return np.expm1(logarithms).round().astype(np.int64)


def _top_shares(counts: Ints) -> Floats:
    """The share of the largest count, of the largest two, and so on. Of nothing, it is all."""
    if not counts.any():
        return np.ones(BUSIEST)
    largest = np.sort(np.append(counts, np.zeros(BUSIEST)))[::-1][:BUSIEST]
    shares: Floats = largest.cumsum() / counts.sum()
    return shares
