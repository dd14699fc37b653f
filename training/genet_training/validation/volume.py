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
    events_of,
    falls_short,
    part,
)

FILED = "events in files"  # the line of a model's summary that counts them
MORE_AGAINST = 0.1  # The share of events that count against their item may rise by this much.
# The BUSIEST users or items may together gain this share of all events, as may any RISING items.
MORE_CONCENTRATED, BUSIEST, RISING = 0.25, 50, 10


def shrinkage(data: Succession, filed: int) -> Iterator[str]:
    """`filed` events came from files. They count apart, so that live events hide no loss."""
    log, summary = data.corpus.log, data.current.metadata.summary
    people = int(np.count_nonzero(data.before.lengths)) + summary["anonymous sessions"]
    distinct, named = _distinct_before(data), log.people < len(data.corpus.user_ids)
    sessions = log.where(~named).audiences.sum()
    amounts = {
        "distinct events": (distinct, _distinct(log.where(named)) + int(sessions)),
        "people with events": (people, int(np.count_nonzero(log.lengths))),
        "items": (len(data.items), log.shape[1]),
    }
    if filed < len(log):
        # The earlier count is scaled to leave out duplicates and erased users.
        amounts[FILED] = (summary.get(FILED, 0) * distinct // max(data.learnt, 1), filed)
    return _falls(amounts)


def smaller(before: Mapping[str, int], now: Mapping[str, int]) -> Iterator[str]:
    """The same test, on the summaries of two versions."""
    return _falls({name: (before.get(name, 0), now[name]) for name in ("events", "users", "items")})


def duplicates(data: Succession) -> Iterator[str]:
    """Without times a duplicate looks like a repeat, so data that has repeats gets more room."""
    log, events = data.corpus.log, data.events_before
    least = LEAST_KEPT if data.current.metadata.repeats and not log.times.any() else NEARLY_ALL
    usual = _distinct_before(data) / max(events, 1)
    if falls_short(now := _distinct(log), usual * len(log), least):
        share = part(len(log) - now, len(log))
        yield f"{share} events are duplicates, up from at most {1 - usual:.0%}"


def dislikes(data: Succession) -> Iterator[str]:
    log, usual = data.corpus.log, max(0, 1 - _likes(data).sum() / data.learnt)
    against = len(log) - len(log.liked)
    if against > (usual + MORE_AGAINST) * len(log) + FEWEST:
        yield f"{part(against, len(log))} events count against their item, up from {usual:.0%}"


def concentration(data: Succession) -> Iterator[str]:
    """Whether a few users or items took over, as in a flood by bots or with a default id."""
    log, likes = data.corpus.log, _likes(data)
    lengths = log.lengths[: len(data.corpus.user_ids)]
    yield from _busiest("users", data.before.lengths, data.events_before, lengths, len(log))
    busiest = _busiest("items", likes, int(likes.sum()), log.likes, len(log.liked))
    yield from [*busiest] or _rising(data)


def _busiest(name: str, before: Ints, all_before: int, now: Ints, all_now: int) -> Iterator[str]:
    """`before` and `now` give each one's events, which are part of `all_before` and `all_now`."""
    if not before.any():
        return
    usual, shares = _top_sums(before / all_before), _top_sums(now / all_now)
    top = int(np.argmax(shares - usual))
    if shares[top] - usual[top] > MORE_CONCENTRATED + FEWEST / min(all_before, all_now):
        yield (
            f"the busiest {top + 1} of {len(now):,} {name} have {shares[top]:.0%} of the "
            f"events, up from {usual[top]:.0%}"
        )


def _rising(data: Succession) -> Iterator[str]:
    """Only among items that had events, since a new item may well be a hit."""
    before, now = _likes(data), data.corpus.log.likes
    known = np.flatnonzero((data.items >= 0) & (before > 0))
    if not len(known):
        return
    usual, shares = before[known] / before.sum(), now[data.items[known]] / now.sum()
    top = np.argsort(usual - shares)[:RISING]
    if (shares - usual)[top].sum() > MORE_CONCENTRATED + FEWEST / before.sum():
        yield (
            f"{len(top)} items have {shares[top].sum():.0%} of the events, "
            f"up from {usual[top].sum():.0%}"
        )


def _falls(amounts: Mapping[str, tuple[int, int]]) -> Iterator[str]:
    for name, (before, now) in amounts.items():
        if falls_short(now, before):
            yield f"{name} fell from {before:,} to {now:,}"


def _distinct(log: Log) -> int:
    return pl.DataFrame({"person": log.people, "item": log.items, "time": log.times}).n_unique()


def _distinct_before(data: Succession) -> int:
    """Of anonymous sessions, a version knows only how many of them had each item."""
    sessions = _counts(data, Stat.AUDIENCE).sum() - events_of(data.current).audiences.sum()
    return _distinct(data.before) + max(int(sessions), 0)


def _likes(data: Succession) -> Ints:
    """For each item of the current version, the events in its favour, anonymous ones too."""
    return _counts(data, Stat.EVENTS)


def _counts(data: Succession, stat: int) -> Ints:
    """A version stores each item's counts as logarithms."""
    return np.expm1(data.current.records[:, stat].astype(np.float64)).round().astype(np.int64)


def _top_sums(shares: Floats) -> Floats:
    """The largest share, the sum of the largest two, and so on."""
    return np.sort(np.append(shares, np.zeros(BUSIEST)))[::-1][:BUSIEST].cumsum()
