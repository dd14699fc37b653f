"""What plain counting tells: co-visitation, favourites, popularity."""

from typing import Any

import numpy as np
from scipy import sparse

from genet_core.compiled.arrays import Floats, Ints, Links, Ragged, best, grouped, offsets
from genet_core.compiled.decorators import kernel
from genet_core.model.item_table import STATS, Stat
from genet_core.model.model import Counts
from genet_core.ranking.features.rows import DAY
from genet_training.data.log import Log
from genet_training.hypergraph.graph import Hypergraph

PERIODS = 32
TREND_HALF_LIFE = 0.04  # as a share of all events
_STEPS = np.arange(1, 11)


def count(log: Log, graph: Hypergraph) -> Counts:
    liked, users = log.liked, len(graph.circle)
    distinct = liked.where(liked.firsts)
    audience = np.bincount(distinct.items, minlength=log.shape[1])
    events = np.bincount(liked.items, minlength=log.shape[1])
    periods = _periods(log)
    return Counts(
        adjacent=covisits(liked, np.ones(1), np.zeros(0), 16, 1, 0, shrink=3),
        follows=covisits(liked, 1 / _STEPS, 0.5 / _STEPS, 48, 0.5, 0.25),
        together=covisits(distinct, np.ones(100), np.ones(100), 48, 0.5, 0.5, shrink=5, fair=0.25),
        favourites=_favourites(liked.matrix[:users], graph),
        peers=_peers(distinct.matrix[:users], graph),
        popular=np.lexsort((-events, -audience)).astype(np.int32),
        periods=periods,
        eras=_eras(liked, periods),
    )


def covisits(
    log: Log,
    ahead: Floats,
    behind: Floats,
    keep: int,
    source_power: float,
    target_power: float,
    shrink: float = 0,
    fair: float = 0,
) -> Links:
    """For each item, the `keep` items seen most around it.

    A pair d steps apart weighs `ahead[d - 1]` or `behind[d - 1]`, over the length of the history
    to the power `fair`. Sums are divided by powers of the two items' event counts plus `shrink`.
    """
    events = np.bincount(log.items, minlength=log.shape[1]) + shrink + 1e-9
    weights = (np.sqrt(log.weights) / log.lengths[log.people] ** fair).astype(np.float32)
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
    events = np.bincount(liked.items, minlength=size)
    audience = np.bincount(liked.items[liked.firsts], minlength=size)
    lately = 0.5 ** ((1 - liked.progress) / TREND_HALF_LIFE)
    above = log.weights - (log.weights.mean() if len(log) else 0)
    stats = np.zeros((size, STATS), np.float32)
    stats[:, Stat.X : Stat.Z + 1] = graph.item_points
    stats[:, Stat.EVENTS], stats[:, Stat.AUDIENCE] = np.log1p(events), np.log1p(audience)
    stats[:, Stat.TREND] = np.log1p(np.bincount(liked.items, lately, size))
    stats[:, Stat.RETURNS] = (events - audience) / (events + 3)
    stats[:, Stat.APPROVAL] = np.bincount(log.items, above, size) / (events + 5)
    stats[:, Stat.REACH] = 1
    if len(periods):
        born = np.full(size, periods[-1])
        np.minimum.at(born, log.items[log.times != 0], log.times[log.times != 0])
        stats[:, Stat.BORN] = (born - periods[0]) / DAY
    return stats


def _periods(log: Log) -> Floats:
    times = log.times[log.times != 0]
    return np.quantile(times, np.linspace(0, 1, PERIODS + 1)) if len(times) else np.empty(0)


def _eras(log: Log, periods: Floats) -> Ints:
    """Each item's events in each period, and half of those in the two beside it."""
    counts = np.zeros((log.shape[1], PERIODS + 2 if len(periods) else 2), np.float32)
    if len(periods):
        timed = log.times != 0
        np.add.at(
            counts, (log.items[timed], 1 + np.searchsorted(periods[1:-1], log.times[timed])), 1
        )
        counts[:, 0], counts[:, -1] = counts[:, 1], counts[:, -2]
    smooth = counts[:, 1:-1] + (counts[:, :-2] + counts[:, 2:]) / 2
    eras: Ints = np.minimum(16 * np.log1p(smooth), 255).round().astype(np.uint8)
    return eras


def _favourites(visits: Any, graph: Hypergraph) -> Links:
    """A friend's item says more the more they went, and the fewer items and friends they have."""
    spread = np.maximum(np.diff(visits.indptr) * np.diff(graph.friends.starts).clip(1), 1)
    return _heaviest(sparse.diags_array(spread**-0.25) @ visits.log1p(), 200)


def _peers(pairs: Any, graph: Hypergraph) -> Links:
    """The share of the users with an attribute who had each item."""
    starts, edges = graph.user_edges
    shape = len(graph.circle), len(graph.names)
    members = sparse.csr_array((np.ones(len(edges), np.float32), edges, starts), shape).T.tocsr()
    active = members @ (np.diff(pairs.indptr) > 0)
    return _heaviest(sparse.diags_array(1 / (active + 3.0)) @ members @ pairs, 200)


def _heaviest(matrix: Any, keep: int) -> Links:
    matrix = matrix.tocsr().sorted_indices()
    lengths = np.diff(matrix.indptr)
    order = np.lexsort((-matrix.data, np.repeat(np.arange(len(lengths)), lengths)))
    kept = order[np.arange(len(order)) - np.repeat(matrix.indptr[:-1], lengths) < keep]
    items, weights = matrix.indices[kept].astype(np.int32), matrix.data[kept].astype(np.float32)
    return Links(offsets(np.minimum(lengths, keep)), items, weights)
