"""The candidates gathered so far, and the ways in which a source can add to them."""

from typing import NamedTuple

import numpy as np

from genet_core.compiled.arrays import Floats, Ints, Links, Mask, best
from genet_core.compiled.decorators import inner
from genet_core.compiled.intrinsics import prefetch

FREE, TAKEN = -1, 0


class Shortlist(NamedTuple):
    """The candidates of a batch, one person's after another's."""

    items: Ints
    size: Ints  # holds one number: how many of `items` are filled
    allowed: Mask  # [all items]: whether the rules let it through
    slots: Ints  # [all items]: TAKEN if it is a candidate of this person, or banned for them
    tallies: Floats  # [all items]: zero, except while a source adds up its votes


@inner
def take_first(shortlist: Shortlist, offered: Ints, quota: int) -> None:
    """Add the first `quota` of the offered items that are eligible and not in yet; -1 pads."""
    items, size, allowed, slots, _ = shortlist
    for item in offered:
        if quota <= 0:
            break
        if item >= 0 and allowed[item] and slots[item] == FREE:
            slots[item], items[size[0]] = TAKEN, item
            size[0] += 1
            quota -= 1


@inner
def vote(shortlist: Shortlist, tallied: Ints, count: int, item: int, weight: float) -> int:
    """Add to an item's tally if it can be taken. Gives the new `count` of items in `tallied`."""
    if item < 0 or weight <= 0 or shortlist.slots[item] != FREE or not shortlist.allowed[item]:
        return count
    tallied[count], first = item, shortlist.tallies[item] == 0
    shortlist.tallies[item] += weight
    return int(count + first)


@inner
def take_tallied(shortlist: Shortlist, tallied: Ints, quota: int) -> None:
    """Of the items that have a tally, add those with the highest. Clears the tallies."""
    scores, tallies = np.empty(len(tallied), np.float32), shortlist.tallies
    for i, item in enumerate(tallied):
        scores[i], tallies[item] = tallies[item], 0
    take_first(shortlist, tallied[best(scores, quota)], quota)


@inner
def take_linked(
    shortlist: Shortlist, links: Links, origins: Ints, weights: Floats, quota: int
) -> None:
    """Add the items to which the weighted origins link most strongly."""
    starts, items, strengths = links
    _, _, allowed, slots, tallies = shortlist
    size = 0
    for origin in origins:
        size += starts[origin + 1] - starts[origin]
        prefetch(items[starts[origin] : starts[origin + 1]])
        prefetch(strengths[starts[origin] : starts[origin + 1]])
    tallied, count = np.empty(size, np.int32), 0
    for i, origin in enumerate(origins):
        # Arithmetic stands in for branches here, as the processor could not predict them.
        for link in range(starts[origin], starts[origin + 1]):
            item = np.uint32(items[link])
            free = (slots[item] == FREE) & allowed[item]
            tallied[count] = item
            count += free & (tallies[item] == 0)
            tallies[item] += free * weights[i] * strengths[link]
    take_tallied(shortlist, tallied[:count], quota)
