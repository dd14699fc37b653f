"""The candidate sources. To add one, write its function and give it a line in `SOURCES`."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from genet_core.compiled.arrays import Ints, Links
from genet_core.compiled.decorators import inner
from genet_core.compiled.unrolling import unrolled
from genet_core.model.histories import FAST_DECAY, VISIT_DECAY, VISIT_WINDOW, newest_first
from genet_core.model.model import Counts
from genet_core.model.user_batch import MOST_FRIENDS, Person
from genet_core.model.weights import Head
from genet_core.retrieval.shortlist import FREE, Shortlist, take_first, take_linked, take_tallied

FOLLOWS_EVENTS = 10  # `follows` starts from this many of the person's newest events.
TOGETHER_EVENTS, TOGETHER_DECAY = 50, 0.98  # `together` starts from more, which fade more slowly.
OLDEST_VISIT = 0.1  # `own` counts even the oldest visit for this much.
POPULAR_DEPTH = 100  # `popular` looks through this many items for each that it may offer.


class Neighbours(NamedTuple):
    """The items nearest to the user vectors, best first and padded with -1.

    Each is [people, depth], or [depth] for one person.
    """

    sequence: Ints
    taste: Ints
    new: Ints


class Context(NamedTuple):
    """What a source may read about one list, and the `shortlist` that it adds to."""

    shortlist: Shortlist
    counts: Counts
    person: Person
    neighbours: Neighbours
    repeats: bool


@inner
def sequence(context: Context, quota: int) -> None:
    """The items nearest to the person's short-term vector."""
    take_first(context.shortlist, context.neighbours.sequence, quota)


@inner
def taste(context: Context, quota: int) -> None:
    """The items nearest to the person's long-term vector."""
    take_first(context.shortlist, context.neighbours.taste, quota)


@inner
def new(context: Context, quota: int) -> None:
    """Of the items without trained events, those most like the person's own."""
    take_first(context.shortlist, context.neighbours.new, quota)


@inner
def own(context: Context, quota: int) -> None:
    """The items that the person had most often and most lately."""
    if not quota or not context.repeats:
        return
    history, (_, _, allowed, slots, tallies) = context.person.history, context.shortlist
    tallied, count, fading = np.empty(min(len(history.items), VISIT_WINDOW), np.int32), 0, 1.0
    for event in newest_first(history, VISIT_WINDOW):
        item = history.items[event]
        if slots[item] == FREE and allowed[item]:
            tallied[count] = item
            count += tallies[item] == 0
            tallies[item] += fading + OLDEST_VISIT
        fading *= VISIT_DECAY
    take_tallied(context.shortlist, tallied[:count], quota)


@inner
def follows(context: Context, quota: int) -> None:
    """What other people went on to, from the person's last few items."""
    _take_covisited(context, context.counts.follows, FOLLOWS_EVENTS, FAST_DECAY, quota)


@inner
def together(context: Context, quota: int) -> None:
    """What else the people with the same items had."""
    _take_covisited(context, context.counts.together, TOGETHER_EVENTS, TOGETHER_DECAY, quota)


@inner
def peers(context: Context, quota: int) -> None:
    """The items of friends, and of people with the same attributes, who get a third of it."""
    shortlist, counts = context.shortlist, context.counts
    friends, groups = context.person.friends[:MOST_FRIENDS], context.person.edges
    if quota and len(friends):
        share = quota - quota // 3 if len(groups) else quota
        take_linked(shortlist, counts.favourites, friends, np.ones(len(friends), np.float32), share)
        quota -= share
    if quota and len(groups):
        take_linked(shortlist, counts.peers, groups, np.ones(len(groups), np.float32), quota)


@inner
def popular(context: Context, quota: int) -> None:
    """The items with the largest audiences."""
    take_first(context.shortlist, context.counts.popular[: POPULAR_DEPTH * quota], quota)


@inner
def _take_covisited(context: Context, links: Links, window: int, decay: float, quota: int) -> None:
    if not quota:
        return
    history, count, fading = context.person.history, 0, 1.0
    origins, weights = np.empty(window, np.int32), np.empty(window, np.float32)
    for event in newest_first(history, window):
        if history.weights[event] > 0 and history.items[event] < len(links.starts) - 1:
            origins[count], weights[count] = history.items[event], history.weights[event] * fading
            count, fading = count + 1, fading * decay
    take_linked(context.shortlist, links, origins[:count], weights, quota)


SOURCES: dict[Callable[[Context, int], None], Mapping[Head, int]] = {
    sequence: {Head.NEXT: 50, Head.RECOMMEND: 40, Head.SIMILAR: 60},
    taste: {Head.RECOMMEND: 30, Head.PROFILE: 30, Head.SIMILAR: 60},
    new: {Head.NEXT: 10, Head.RECOMMEND: 10, Head.PROFILE: 10, Head.SIMILAR: 30},
    own: {Head.NEXT: 50, Head.RECOMMEND: 50},
    follows: {Head.NEXT: 30, Head.RECOMMEND: 20},
    together: {Head.NEXT: 15, Head.RECOMMEND: 30, Head.SIMILAR: 40},
    peers: {Head.NEXT: 10, Head.PROFILE: 120},
    popular: {Head.NEXT: 10, Head.RECOMMEND: 10, Head.PROFILE: 40, Head.POPULAR: 60},
}
"""The sources in the order in which they offer, with the quotas that training gives a new model."""

SOURCE_NAMES = tuple(source.__name__ for source in SOURCES)
take_from_each = unrolled(SOURCES)
