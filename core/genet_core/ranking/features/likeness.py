"""Features from the likeness of whole texts."""

import numpy as np

from genet_core.compiled.arrays import Floats, Links
from genet_core.compiled.decorators import inner
from genet_core.model.histories import FAST_DECAY, History, newest_first
from genet_core.model.item_table import Stat, record_of
from genet_core.model.texts import Texts, neighbours_of, terms_of, unpacked
from genet_core.ranking.features.context import Context
from genet_core.retrieval.scratch import TERM_TALLIES

TEXTS_READ = 30  # of the person's newest items
LINKED_FROM, LINKED_DECAY = 20, 0.9  # `via_words` follows the links of so many, each this much less
_LAST, _RECENT, _ALL = range(3)


@inner
def cosines(context: Context, words_last: Floats, words_recent: Floats, words_all: Floats) -> None:
    """The tf-idf cosine to the last item liked, to recent ones, and to all.

    The second is a sum that fades, and the third a sum over the root of the events' weight.
    """
    texts, history, tallies = context.texts, context.person.history, context.scratch.term_tallies
    if not len(tallies) or not len(history.items):
        return
    share = 1 / np.sqrt(max(_tally(texts, history, tallies), 1))
    for slot, item in enumerate(context.items):
        last = recent = every = np.float32(0)
        for entry in terms_of(texts, item):
            if not entry:
                break
            term, weight = unpacked(entry)
            last += weight * tallies[term, _LAST]
            recent += weight * tallies[term, _RECENT]
            every += weight * tallies[term, _ALL]
        words_last[slot], words_recent[slot], words_all[slot] = last, recent, every * share
    for item in history.items[-TEXTS_READ:]:
        for entry in terms_of(texts, item):
            for column in range(TERM_TALLIES):
                tallies[unpacked(entry)[0], column] = 0


@inner
def _tally(texts: Texts, history: History, tallies: Floats) -> float:
    """Add up the terms of the liked items; returns the sum of their events' weights."""
    last, recent, total = 1.0, 1.0, 0.0
    for event in newest_first(history, TEXTS_READ):
        liking = history.weights[event]
        if liking > 0:
            for entry in terms_of(texts, history.items[event]):
                term, weight = unpacked(entry)
                tallies[term, _LAST] += last * weight
                tallies[term, _RECENT] += recent * liking * weight
                tallies[term, _ALL] += liking * weight
            last, recent, total = 0.0, recent * FAST_DECAY, total + liking
    return total


@inner
def through_neighbours(context: Context, via_words: Floats) -> None:
    """The square root of how strongly the item's nearest texts go together with the person's items.

    Each of those texts weighs the square of its cosine.
    """
    texts, history, tallies = context.texts, context.person.history, context.scratch.tallies
    if not texts.neighbours.shape[1] or not len(history.items):
        return
    _spread(context.counts.together, history, tallies, 1.0)
    for slot, item in enumerate(context.items):
        total = np.float32(0)
        for entry in neighbours_of(texts, item):
            neighbour, cosine = unpacked(entry)
            total += cosine * cosine * tallies[neighbour]
        via_words[slot] = np.sqrt(total)
    _spread(context.counts.together, history, tallies, 0.0)


@inner
def neighbourhood(
    context: Context, words_nearest: Floats, words_mass: Floats, words_audience: Floats
) -> None:
    """For a new item, how far its nearest trained texts can stand in for it, and how they fare.

    These are the highest cosine, the root of the sum of the squared cosines, and the mean of the
    log audiences, weighed by those squares.
    """
    item_table = context.item_table
    for slot, item in enumerate(context.items):
        if not record_of(item_table, item)[Stat.NEW]:
            continue
        mass = audience = np.float32(0)
        for entry in neighbours_of(context.texts, item):
            neighbour, cosine = unpacked(entry)
            record = record_of(item_table, neighbour)
            if not record[Stat.NEW]:
                words_nearest[slot] = max(words_nearest[slot], cosine)
                mass += cosine * cosine
                audience += cosine * cosine * record[Stat.AUDIENCE]
        if mass > 0:
            words_mass[slot], words_audience[slot] = np.sqrt(mass), audience / mass


@inner
def _spread(links: Links, history: History, tallies: Floats, weight: float) -> None:
    """Add the links of the liked items to the tallies, or with a weight of 0 clear those."""
    kept = np.float32(weight > 0)
    for event in newest_first(history, LINKED_FROM):
        origin = history.items[event]
        strength = weight * history.weights[event]
        if history.weights[event] > 0 and origin < len(links.starts) - 1:
            for link in range(links.starts[origin], links.starts[origin + 1]):
                item = np.uint32(links.items[link])
                tallies[item] = kept * tallies[item] + strength * links.weights[link]
            weight *= LINKED_DECAY
