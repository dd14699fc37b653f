"""Candidates: the few hundred items, from several sources, that the ranker chooses among."""

from typing import NamedTuple

import numpy as np

from genet_core.compiled.arrays import Floats, Ints, Links, Mask, Ragged, best, row_of
from genet_core.compiled.decorators import inner
from genet_core.compiled.intrinsics import prefetch
from genet_core.model.histories import Askers, History, history_of
from genet_core.model.model import Counts, Quotas
from genet_core.ranking.features.habits import RECALLED
from genet_core.ranking.features.links import FAST_DECAY, MOST_FRIENDS
from genet_core.ranking.features.rows import Scratch

SEQUENCE, TASTE, FOLLOWS, TOGETHER, OWN, PEERS, POPULAR, NEW = range(len(Quotas._fields))
_TAKEN = 0  # in `slots`: banned, or a candidate already


class Rules(NamedTuple):
    """What each person's list may hold, besides the mask that a batch shares."""

    k: Ints
    repeats: Mask
    excluded: Ragged
    offered: Ragged  # rank all of these, whatever the quotas
    quotas: Ints  # [people, sources]; all zero where only the offered items may be listed


class Found(NamedTuple):
    """The nearest items [people, depth], best first, padded with -1."""

    sequence: Ints
    taste: Ints
    new: Ints


class _Basket(NamedTuple):
    """Candidates as they are gathered; `size` holds one number."""

    items: Ints
    size: Ints
    allowed: Mask
    slots: Ints
    tallies: Floats


@inner
def gather(
    counts: Counts, askers: Askers, rules: Rules, found: Found, allowed: Mask, scratch: Scratch
) -> Ragged:
    """Distinct eligible candidates for each person: k or more, unless fewer are eligible."""
    starts, slots = np.zeros(len(rules.k) + 1, np.int64), scratch.slots
    room = rules.quotas.sum() + rules.k.sum() + len(rules.offered.values)
    basket = _Basket(
        np.empty(room, np.int32), np.zeros(1, np.int64), allowed, slots, scratch.tallies
    )
    for person in range(len(rules.k)):
        history, quotas = history_of(askers.histories, person), rules.quotas[person]
        excluded = row_of(rules.excluded, person)
        _ban(history, excluded, rules.repeats[person], slots)
        offered = row_of(rules.offered, person)
        _take(basket, offered, len(offered))
        if quotas.any():
            _take(basket, found.sequence[person], quotas[SEQUENCE])
            _take(basket, found.taste[person], quotas[TASTE])
            _take(basket, found.new[person], quotas[NEW])
            if rules.repeats[person]:
                _take_own(basket, history, quotas[OWN])
            _take_recent(basket, counts.follows, history, 10, FAST_DECAY, quotas[FOLLOWS])
            _take_recent(basket, counts.together, history, 50, 0.98, quotas[TOGETHER])
            friends, groups = row_of(askers.friends, person), row_of(askers.edges, person)
            _take_peers(basket, counts, friends[:MOST_FRIENDS], groups, quotas[PEERS])
            _fill(basket, counts.popular, quotas[POPULAR], starts[person] + rules.k[person])
        starts[person + 1] = basket.size[0]
        for touched in (history.items, excluded, basket.items[starts[person] : basket.size[0]]):
            for item in touched:
                if item >= 0:
                    slots[item] = -1
    return Ragged(starts, basket.items[: basket.size[0]])


@inner
def _ban(history: History, excluded: Ints, repeats: bool, slots: Ints) -> None:
    """Rule out excluded items, those last met with a dislike and, without `repeats`, all seen."""
    for event, item in enumerate(history.items):
        slots[item] = -1 if repeats and history.weights[event] > 0 else _TAKEN
    for item in excluded:
        if item >= 0:
            slots[item] = _TAKEN


@inner
def _take(basket: _Basket, offered: Ints, quota: int) -> None:
    """Add the first `quota` of the offered items that are eligible and not in yet."""
    items, size, allowed, slots, _ = basket
    for item in offered:
        if quota <= 0:
            break
        if item >= 0 and allowed[item] and slots[item] < 0:
            slots[item], items[size[0]] = _TAKEN, item
            size[0] += 1
            quota -= 1


@inner
def _fill(basket: _Basket, popular: Ints, quota: int, wanted_size: int) -> None:
    """Add popular items, then any at all until the list can be filled."""
    _take(basket, popular[: 100 * quota], quota)
    _take(basket, popular, wanted_size - basket.size[0])
    if basket.size[0] < wanted_size:
        added = np.arange(len(popular), len(basket.allowed)).astype(np.int32)
        _take(basket, added, wanted_size - basket.size[0])


@inner
def _take_tallied(basket: _Basket, touched: Ints, quota: int) -> None:
    """Add the touched items with the highest tallies, and clear the tallies."""
    scores, tallies = np.empty(len(touched), np.float32), basket.tallies
    for i, item in enumerate(touched):
        scores[i], tallies[item] = tallies[item], 0
    _take(basket, touched[best(scores, quota)], quota)


@inner
def _take_own(basket: _Basket, history: History, quota: int) -> None:
    items, slots, tallies = history.items[-RECALLED:], basket.slots, basket.tallies
    touched, count, slow = np.empty(len(items), np.int32), 0, 1.0
    for age in range(len(items) if quota else 0):
        item = items[len(items) - 1 - age]
        if slots[item] < 0 and basket.allowed[item]:
            touched[count] = item
            count += tallies[item] == 0
            tallies[item] += slow + 0.1
        slow *= 0.99
    _take_tallied(basket, touched[:count], quota)


@inner
def _take_linked(basket: _Basket, links: Links, sources: Ints, weights: Floats, quota: int) -> None:
    """Add the items that the weighted sources link to most."""
    starts, items, strengths = links
    _, _, allowed, slots, tallies = basket
    size = 0
    for source in sources:
        size += starts[source + 1] - starts[source]
        prefetch(items[starts[source] : starts[source + 1]])
        prefetch(strengths[starts[source] : starts[source + 1]])
    touched, count = np.empty(size, np.int32), 0
    for i, source in enumerate(sources):
        for link in range(starts[source], starts[source + 1]):
            item = np.uint32(items[link])
            free = (slots[item] < 0) & allowed[item]
            touched[count] = item
            count += free & (tallies[item] == 0)
            tallies[item] += free * weights[i] * strengths[link]
    _take_tallied(basket, touched[:count], quota)


@inner
def _take_recent(
    basket: _Basket, links: Links, history: History, depth: int, decay: float, quota: int
) -> None:
    sources, weights = np.empty(depth, np.int32), np.empty(depth, np.float32)
    count, fading = 0, 1.0
    for event in range(len(history.items) - 1, max(0, len(history.items) - depth) - 1, -1):
        if quota and history.weights[event] > 0 and history.items[event] < len(links.starts) - 1:
            sources[count], weights[count] = history.items[event], history.weights[event] * fading
            count, fading = count + 1, fading * decay
    _take_linked(basket, links, sources[:count], weights, quota)


@inner
def _take_peers(basket: _Basket, counts: Counts, friends: Ints, groups: Ints, quota: int) -> None:
    """Friends and people with the same attributes share the quota."""
    if quota and len(friends):
        share = quota - quota // 3 if len(groups) else quota
        _take_linked(basket, counts.favourites, friends, np.ones(len(friends), np.float32), share)
        quota -= share
    if quota and len(groups):
        _take_linked(basket, counts.peers, groups, np.ones(len(groups), np.float32), quota)
