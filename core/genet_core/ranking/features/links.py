"""Features from counting what other people did."""

import numpy as np

from genet_core.compiled.arrays import Floats, Ints, Links
from genet_core.compiled.decorators import inner
from genet_core.model.histories import History
from genet_core.model.model import Counts
from genet_core.ranking.features.names import F
from genet_core.retrieval.user_vectors import REMEMBERED

FOLLOWED = 40  # the newest events whose successors count
FAST_DECAY, SLOW_DECAY = 0.7, 0.95
MOST_FRIENDS = 100


@inner
def _spread(links: Links, source: int, weight: float, slots: Ints, rows: Floats, to: int) -> None:
    """Add the source's links to column `to` of the candidates that they reach."""
    if source < len(links.starts) - 1:
        for link in range(links.starts[source], links.starts[source + 1]):
            slot = slots[links.items[link]]
            if slot >= 0:
                rows[slot, to] += weight * links.weights[link]


@inner
def _spread_fading(
    links: Links, history: History, depth: int, slow: float, slots: Ints, rows: Floats, to: int
) -> None:
    """Fill three columns from `to`: by the last liked item, by recent ones, and by all."""
    starts, items, weights = links
    last, recent, old = 1.0, 1.0, 1.0
    hits = np.empty(len(rows) + 1, np.int64)  # listed first, which takes no unpredictable branch
    for event in range(len(history.items) - 1, max(0, len(history.items) - depth) - 1, -1):
        source, weight = history.items[event], history.weights[event]
        if weight < 0:
            _spread(links, source, -weight * old, slots, rows, F.NEAR_DISLIKED.value)
            continue
        if source < len(starts) - 1:
            count = 0
            for link in range(starts[source], starts[source + 1]):
                hits[count] = link
                count += slots[np.uint32(items[link])] >= 0
            for link in hits[:count]:
                slot, strength = slots[items[link]], weight * weights[link]
                rows[slot, to] += last * strength
                rows[slot, to + 1] += recent * strength
                rows[slot, to + 2] += old * strength
        last, recent, old = 0.0, recent * FAST_DECAY, old * slow


@inner
def describe_links(counts: Counts, history: History, slots: Ints, rows: Floats) -> None:
    if not len(history.items):
        return
    if history.weights[-1] > 0:
        _spread(counts.adjacent, history.items[-1], 1.0, slots, rows, F.ADJACENT.value)
    _spread_fading(counts.follows, history, FOLLOWED, SLOW_DECAY, slots, rows, F.FOLLOWS_LAST.value)
    _spread_fading(counts.together, history, REMEMBERED, 1.0, slots, rows, F.TOGETHER_LAST.value)
    evening = np.float32(1 / np.sqrt(min(len(history.items), REMEMBERED)))
    for slot in range(len(rows)):
        rows[slot, F.TOGETHER_ALL] *= evening
        for column in range(F.ADJACENT.value, F.NEAR_DISLIKED.value + 1):
            rows[slot, column] = np.sqrt(rows[slot, column])


@inner
def describe_peers(counts: Counts, friends: Ints, groups: Ints, slots: Ints, rows: Floats) -> None:
    """What friends had, and people with the same attributes."""
    if not len(friends) and not len(groups):
        return
    starts, items, weights = counts.favourites
    for friend in friends[:MOST_FRIENDS]:
        for link in range(starts[friend], starts[friend + 1]):
            slot = slots[items[link]]
            if slot >= 0:
                rows[slot, F.FRIENDS] += 1
                rows[slot, F.FRIENDS_WEIGHT] += weights[link]
    for group in groups:
        _spread(counts.peers, group, 1 / len(groups), slots, rows, F.PEERS.value)
    for slot in range(len(rows)):
        for column in range(F.FRIENDS.value, F.PEERS.value + 1):
            rows[slot, column] = np.sqrt(rows[slot, column])
