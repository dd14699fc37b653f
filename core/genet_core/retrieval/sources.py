"""The candidate sources. To add one, write its function and give it a line in `SOURCES`."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from genet_core.catalogue.live_counts import Live
from genet_core.compiled.arrays import Ints, Links
from genet_core.compiled.decorators import inner
from genet_core.compiled.unrolling import unrolled
from genet_core.model.histories import FAST_DECAY, VISIT_DECAY, VISIT_WINDOW, newest_first
from genet_core.model.model import Counts
from genet_core.model.texts import Texts, neighbours_of, unpacked
from genet_core.model.trends import FADED, FRESH, LINKS, OLD_LINKS, PREVIOUS, links_of
from genet_core.model.user_batch import MOST_FRIENDS, Person
from genet_core.model.weights import Head
from genet_core.retrieval.shortlist import Shortlist, take_first, take_linked, take_tallied, vote

FOLLOWS_EVENTS = 10  # `follows` starts from this many of the person's newest events.
TOGETHER_EVENTS, TOGETHER_DECAY = 50, 0.98  # `together` starts from more, which fade more slowly.
OLDEST_VISIT = 0.1  # `own` counts even the oldest visit for this much.
ALIKE_EVENTS, ALIKE_DECAY = 10, 0.8  # `alike` starts from so many events, which fade so.
TRENDING_EIGHTHS = 2, 6, 7, 8  # of its quota, that `trending` has filled after each scale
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
    live: Live
    texts: Texts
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
    history, shortlist = context.person.history, context.shortlist
    tallied, count, fading = np.empty(min(len(history.items), VISIT_WINDOW), np.int32), 0, 1.0
    for event in newest_first(history, VISIT_WINDOW):
        count = vote(shortlist, tallied, count, history.items[event], fading + OLDEST_VISIT)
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
def trending(context: Context, quota: int) -> None:
    """The items with the highest live counts, at each scale."""
    shortlist, (trends, _, rows) = context.shortlist, context.live
    start = shortlist.size[0]
    for scale, eighths in enumerate(TRENDING_EIGHTHS):
        full = start + quota * eighths // 8
        for slot in trends.leaders[scale]:
            if slot < 0 or shortlist.size[0] == full:
                break
            take_first(shortlist, rows[slot : slot + 1], 1)


@inner
def live_follows(context: Context, quota: int) -> None:
    """What other people have lately had around the person's last few items."""
    (trends, slots, rows), history = context.live, context.person.history
    tallied, count, fading = np.empty(PREVIOUS * LINKS, np.int32), 0, 1.0
    for event in newest_first(history, PREVIOUS if quota else 0):
        row, left = links_of(trends, slots[history.items[event]])
        if row >= 0 and history.weights[event] > 0:
            for link in range(LINKS):
                strength = left * trends.strengths[row, FADED, link]
                strength += OLD_LINKS * trends.strengths[row, FRESH, link]
                item = rows[trends.links[row, link]]
                count = vote(context.shortlist, tallied, count, item, fading * strength)
        fading *= FAST_DECAY
    take_tallied(context.shortlist, tallied[:count], quota)


@inner
def alike(context: Context, quota: int) -> None:
    """The items whose texts are most like those of the person's last few."""
    texts, history, count, fading = context.texts, context.person.history, 0, 1.0
    tallied = np.empty(ALIKE_EVENTS * texts.neighbours.shape[1], np.int32)
    for event in newest_first(history, ALIKE_EVENTS if quota else 0):
        if history.weights[event] > 0:
            for entry in neighbours_of(texts, history.items[event]):
                neighbour, cosine = unpacked(entry)
                item = context.live.rows[neighbour]  # An untried item may have moved to a new row.
                count = vote(
                    context.shortlist, tallied, count, item, float(fading * cosine * cosine)
                )
            fading *= ALIKE_DECAY
    take_tallied(context.shortlist, tallied[:count], quota)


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
    popular: {Head.NEXT: 5, Head.RECOMMEND: 5, Head.PROFILE: 40, Head.POPULAR: 60},
    trending: {
        Head.NEXT: 8,
        Head.RECOMMEND: 8,
        Head.PROFILE: 32,
        Head.POPULAR: 80,
        Head.TRENDING: 320,
    },
    live_follows: {Head.NEXT: 10, Head.RECOMMEND: 10, Head.SIMILAR: 20},
    alike: {Head.NEXT: 16, Head.RECOMMEND: 16, Head.SIMILAR: 20},
}
"""The sources in the order in which they offer, with the quotas that training gives a new model."""

SOURCE_NAMES = tuple(source.__name__ for source in SOURCES)
take_from_each = unrolled(SOURCES)
