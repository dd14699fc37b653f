"""What is counted from the events: co-visitation, favourites and the items' statistics."""

from typing import Any

import numpy as np
from scipy import sparse

from genet_core.compiled.arrays import Floats, Ints, Links, Ragged, best, grouped
from genet_core.compiled.decorators import kernel
from genet_core.inputs.times import DAY
from genet_core.model.item_table import POSITION, STATS, Stat
from genet_core.model.model import ERA_STEPS, Counts
from genet_training.data.links import heaviest
from genet_training.data.log import Log
from genet_training.hypergraph.graph import Hypergraph

PERIODS = 32
TREND_HALF_LIFE = 0.04  # as a share of all events
FOLLOWS_STEPS, TOGETHER_STEPS = 10, 100  # how far apart two events may be to link their items
ADJACENT_KEPT, COVISITS_KEPT, FAVOURITES_KEPT = 16, 48, 200  # links from each item, user or group
SPREAD_POWER = 0.25  # A friend's favour is divided by this power of their items times friends.
# Shares are taken as if there were this many more events, which shrinks those that rest on few.
PSEUDO_COUNT, LARGE_PSEUDO_COUNT = 3, 5


def count(log: Log, graph: Hypergraph) -> Counts:
    liked, users, periods = log.liked, len(graph.circle), _periods(log)
    distinct = liked.where(liked.firsts)
    nearer, alike = 1 / np.arange(1, FOLLOWS_STEPS + 1), np.ones(TOGETHER_STEPS)
    return Counts(
        adjacent=covisits(
            liked,
            ahead=np.ones(1),
            behind=np.zeros(0),
            keep=ADJACENT_KEPT,
            source_power=1,
            target_power=0,
            shrink=PSEUDO_COUNT,
        ),
        follows=covisits(
            liked,
            ahead=nearer,
            behind=nearer / 2,
            keep=COVISITS_KEPT,
            source_power=0.5,
            target_power=0.25,
        ),
        together=covisits(
            distinct,
            ahead=alike,
            behind=alike,
            keep=COVISITS_KEPT,
            source_power=0.5,
            target_power=0.5,
            shrink=LARGE_PSEUDO_COUNT,
            length_power=0.25,
        ),
        favourites=_favourites(liked.matrix[:users], graph),
        peers=_peers(distinct.matrix[:users], graph),
        popular=np.argsort(-log.popularity, kind="stable").astype(np.int32),
        periods=periods,
        eras=eras(liked, periods),
    )


def covisits(
    log: Log,
    ahead: Floats,
    behind: Floats,
    keep: int,
    source_power: float,
    target_power: float,
    shrink: float = 0,
    length_power: float = 0,
) -> Links:
    """For each item, the `keep` items seen most around it.

    A pair d steps apart weighs `ahead[d - 1]` or `behind[d - 1]`, over the length of the history
    to the `length_power`. Sums are divided by powers of the two items' event counts plus `shrink`.
    """
    events = np.bincount(log.items, minlength=log.shape[1]) + shrink + 1e-9
    weights = (np.sqrt(log.weights) / log.lengths[log.people] ** length_power).astype(np.float32)
    places = grouped(log.items, np.arange(len(log)), log.shape[1])
    discounts = events**-source_power, events**-target_power
    return _covisits(places, log.people, log.items, weights, ahead, behind, *discounts, keep)


@kernel
def _covisits(
    places: Ragged,
    people: Ints,
    items: Ints,
    weights: Floats,
    ahead: Floats,
    behind: Floats,
    by_source: Floats,
    by_target: Floats,
    keep: int,
) -> Links:
    size = len(by_source)
    sums, touched = np.zeros(size), np.empty(size, np.int32)
    starts = np.zeros(size + 1, np.int64)
    kept, strengths = np.empty(size * keep, np.int32), np.empty(size * keep, np.float32)
    for source in range(size):
        found = 0
        for event in places.values[places.starts[source] : places.starts[source + 1]]:
            for direction, reach in ((1, ahead), (-1, behind)):
                for distance in range(len(reach)):
                    other = event + direction * (distance + 1)
                    if not 0 <= other < len(items) or people[other] != people[event]:
                        break
                    if sums[items[other]] == 0:
                        touched[found] = items[other]
                        found += 1
                    sums[items[other]] += reach[distance] * weights[other]
        targets = touched[:found]
        scores = sums[targets] * by_target[targets] * by_source[source]
        top = best(scores, keep)
        start = starts[source]
        starts[source + 1] = start + len(top)
        for rank, place in enumerate(top):
            kept[start + rank], strengths[start + rank] = targets[place], scores[place]
        sums[targets] = 0
    return Links(starts, kept[: starts[-1]].copy(), strengths[: starts[-1]].copy())


def item_stats(log: Log, graph: Hypergraph, periods: Floats) -> Floats:
    """The `Stat` columns that come from counting: [items, STATS]."""
    liked, size = log.liked, log.shape[1]
    events, audience = log.likes, log.audiences
    lately = 0.5 ** ((1 - liked.progress) / TREND_HALF_LIFE)
    above = log.weights - (log.weights.mean() if len(log) else 0)
    stats = np.zeros((size, STATS), np.float32)
    stats[:, POSITION] = graph.item_points
    stats[:, Stat.EVENTS], stats[:, Stat.AUDIENCE] = np.log1p(events), np.log1p(audience)
    stats[:, Stat.TREND] = np.log1p(np.bincount(liked.items, lately, size))
    stats[:, Stat.RETURNS] = (events - audience) / (events + PSEUDO_COUNT)
    stats[:, Stat.APPROVAL] = np.bincount(log.items, above, size) / (events + LARGE_PSEUDO_COUNT)
    stats[:, Stat.TASTE_NORM] = 1
    if len(periods):
        born = np.full(size, periods[-1])
        np.minimum.at(born, log.items[log.times != 0], log.times[log.times != 0])
        stats[:, Stat.FIRST_SEEN] = (born - periods[0]) / DAY
    return stats


def _periods(log: Log) -> Floats:
    times = log.times[log.times != 0]
    return np.quantile(times, np.linspace(0, 1, PERIODS + 1)) if len(times) else np.empty(0)


def eras(log: Log, periods: Floats) -> Ints:
    """Each item's events in each period, and half of those in the two beside it."""
    counts = np.zeros((log.shape[1], PERIODS + 2 if len(periods) else 2), np.float32)
    if len(periods):
        timed = log.times != 0
        np.add.at(
            counts, (log.items[timed], 1 + np.searchsorted(periods[1:-1], log.times[timed])), 1
        )
        counts[:, 0], counts[:, -1] = counts[:, 1], counts[:, -2]
    smooth = counts[:, 1:-1] + (counts[:, :-2] + counts[:, 2:]) / 2
    stored: Ints = (
        np.minimum(ERA_STEPS * np.log1p(smooth), np.iinfo(np.uint8).max).round().astype(np.uint8)
    )
    return stored


def _favourites(visits: Any, graph: Hypergraph) -> Links:
    """A friend's item says more the more they went, and the fewer items and friends they have."""
    spread = np.maximum(np.diff(visits.indptr) * np.diff(graph.friends.starts).clip(1), 1)
    return heaviest(sparse.diags_array(spread**-SPREAD_POWER) @ visits.log1p(), FAVOURITES_KEPT)


def _peers(pairs: Any, graph: Hypergraph) -> Links:
    """The share of the users with an attribute who had each item."""
    starts, edges = graph.user_edges
    shape = len(graph.circle), len(graph.names)
    members = sparse.csr_array((np.ones(len(edges), np.float32), edges, starts), shape).T.tocsr()
    active = members @ (np.diff(pairs.indptr) > 0)
    return heaviest(
        sparse.diags_array(1 / (active + float(PSEUDO_COUNT))) @ members @ pairs, FAVOURITES_KEPT
    )
