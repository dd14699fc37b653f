"""Counts that follow everyone's events: popularity at several time scales, and co-visitation.

Their clock counts events, not seconds. So nothing fades during a quiet night, or while a model
waits to be served, and a few events after either are still only a few. The same signals in the
same order always give the same counts.
"""

import math
import mmap
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from genet_core.compiled.arrays import Floats, Ints
from genet_core.compiled.decorators import inner, kernel
from genet_core.compiled.intrinsics import borrowed

SCALES = 4  # Each half-life is ten times the one before it.
LEADERS = 256  # The items with the highest counts are kept in order, at each scale.
REMEMBERED = 8  # A person who is among an item's last so many does not count again.
TAGS = 2**13  # People are told apart by a tag below this, which is too short to identify anyone.
BURST = 16  # Past this many events among the latest, a person's further ones count ever less.
PREVIOUS = 5  # An event links its item to this many that its person had just before.
BACKWARD = 0.5  # A link to an earlier item weighs this share of one to a later item.
LINKS = 32  # from each item
LINK_HALF_LIVES = 30  # Links fade with a half-life of this many of the shortest.
LINKED_ITEMS = 2**17  # In a larger catalogue, items take each other's rows of links.
OLD_LINKS = (
    0.1  # The weakest link makes way, by its faded strength plus this much of its fresh one.
)
UNRANKED = -1e300  # the height of an empty place among the leaders

TAG, ITEM, FIRST_PREVIOUS = range(3)
SIGNAL_WIDTH = FIRST_PREVIOUS + PREVIOUS
"""A signal is one event in favour of an item: its person's tag, the item's slot, and the slots of
the items before it, newest first and padded with -1.
"""

NOW, TRAINED, NEWEST_TIME, HALF_LIFE = range(4)
"""The `clock`: events so far and at the end of training, epoch seconds, the shortest half-life."""

FADED, FRESH = range(2)
OWNER, LINKED_AT = range(2)


class Tally(IntEnum):
    """The columns of an item's tallies. The first four are faded counts as of `LAST`."""

    FAST = 0
    MEDIUM = 1
    SLOW = 2
    SLOWEST = 3
    FRESH = 4  # people since the end of training
    FIRST = 5  # the clock at its first event, or 0
    LAST = 6  # and at its last


class Trends(NamedTuple):
    """Items have slots here, which unlike rows of the catalogue are the same in every worker."""

    clock: Floats
    tallies: Floats  # [slots, Tally]
    people: Ints  # [slots, REMEMBERED]: 1 + the tags of its last people
    loads: Floats  # [TAGS, 2]: the tag's faded number of events, and the clock then
    leaders: Ints  # [SCALES, LEADERS]: slots, padded with -1
    heights: Floats  # [SCALES, LEADERS]: log2 of their counts, as if faded back to clock 0
    owners: Floats  # [LINKED_ITEMS, 2]: 1 + the slot whose links these are, and the clock then
    links: Ints  # [LINKED_ITEMS, LINKS]: slots
    strengths: Floats  # [LINKED_ITEMS, 2, LINKS]: faded, and since the end of training


class SavedTrends(NamedTuple):
    """`Trends` with only the rows in use: those of the `counted` slots, and of `owners`."""

    counted: Ints
    trends: Trends


def blank_trends(slots: int, half_life: float, linked: int = LINKED_ITEMS) -> Trends:
    return Trends(
        clock=np.array([0, 0, 0, half_life], np.float64),
        tallies=_untouched((slots, len(Tally)), np.float64),
        people=_untouched((slots, REMEMBERED), np.uint16),
        loads=np.zeros((TAGS, 2)),
        leaders=np.full((SCALES, LEADERS), -1, np.int32),
        heights=np.full((SCALES, LEADERS), UNRANKED),
        owners=_untouched((linked, 2), np.float64),
        links=_untouched((linked, LINKS), np.int32),
        strengths=_untouched((linked, 2, LINKS), np.float32),
    )


def _untouched(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """Zeros that take memory only where they are written to. `np.zeros` may clear used memory."""
    size = math.prod(shape)
    pages = mmap.mmap(-1, max(size * np.dtype(dtype).itemsize, 1), flags=mmap.MAP_PRIVATE)
    return np.frombuffer(pages, dtype, size).reshape(shape)


def saved(trends: Trends) -> SavedTrends:
    counted = np.flatnonzero(trends.tallies[:, Tally.LAST]).astype(np.int32)
    linked = np.flatnonzero(trends.owners[:, OWNER])
    rows = dict.fromkeys(("tallies", "people"), counted)
    rows |= {name: linked.astype(np.int32) for name in ("owners", "links", "strengths")}
    parts = trends._asdict().items()
    return SavedTrends(counted, Trends(*(a[rows[n]] if n in rows else a.copy() for n, a in parts)))


def restored(source: SavedTrends, slots: int) -> Trends:
    counted, rows = source
    trends = blank_trends(slots, 0)
    linked = (rows.owners[:, OWNER].astype(np.int64) - 1) % LINKED_ITEMS
    places = dict.fromkeys(("tallies", "people"), counted)
    places |= dict.fromkeys(("owners", "links", "strengths"), linked)
    for name, array in trends._asdict().items():
        array[places.get(name, slice(None))] = getattr(rows, name)
    return trends


@inner
def faded(trends: Trends, slot: int) -> tuple[float, float, float, float]:
    """The item's count at each scale, as of now."""
    row, clock = trends.tallies[slot], trends.clock
    slowest = np.exp2((row[Tally.LAST] - clock[NOW]) / (clock[HALF_LIFE] * 10 ** (SCALES - 1)))
    slow = _tenth_power(slowest)
    medium = _tenth_power(slow)
    fast = _tenth_power(medium)
    return fast * row[0], medium * row[1], slow * row[2], slowest * row[3]


@inner
def _tenth_power(share: float) -> float:
    """Zero where it is negligible, which keeps clear of the slow subnormal floats."""
    square = share * share
    return (square * square) ** 2 * square if share > 0.1 else 0.0


@inner
def mass(trends: Trends, scale: int) -> float:
    """The sum of all items' counts at a scale."""
    half_life = trends.clock[HALF_LIFE] * 10**scale
    return float(half_life / np.log(2) * (1 - np.exp2(-trends.clock[NOW] / half_life)))


@inner
def links_of(trends: Trends, slot: int) -> tuple[int, float]:
    """The item's row of links, or -1, and the share that is left of their faded strengths."""
    row, clock = slot % LINKED_ITEMS, trends.clock
    if trends.owners[row, OWNER] != slot + 1:
        return -1, 0.0
    age = (clock[NOW] - trends.owners[row, LINKED_AT]) / (clock[HALF_LIFE] * LINK_HALF_LIVES)
    return row, np.exp2(-min(age, 30.0))


@kernel
def fold(trends: Trends, signals: Ints) -> None:
    """Count signals [events, SIGNAL_WIDTH] in order."""
    trends, signals = borrowed((trends, signals))
    for signal in signals:
        tag, item = signal[TAG], signal[ITEM]
        if item < 0 or not _is_newcomer(trends.people[item], tag):
            continue
        weight = _tick(trends, tag)
        _count(trends, item, weight)
        for back in range(PREVIOUS):
            other = signal[FIRST_PREVIOUS + back]
            if other >= 0 and other != item:
                _link(trends, other, item, weight / (back + 1))
                _link(trends, item, other, BACKWARD * weight / (back + 1))


@inner
def _is_newcomer(people: Ints, tag: int) -> bool:
    """Whether the person is not among the item's last, whom they then join."""
    for known in people:
        if known == tag + 1:
            return False
    for place in range(REMEMBERED - 1, 0, -1):
        people[place] = people[place - 1]
    people[0] = tag + 1
    return True


@inner
def _tick(trends: Trends, tag: int) -> float:
    """Move the clock by the event's weight, and give that. Only others' events fade a load."""
    clock, (load, at) = trends.clock, trends.loads[tag]
    load = 1 + load * np.exp2(-min((clock[NOW] - at) / clock[HALF_LIFE], 30.0))
    weight: float = min(1.0, (BURST / load) ** 2)
    clock[NOW] += weight
    trends.loads[tag, 0], trends.loads[tag, 1] = load, clock[NOW]
    return weight


@inner
def _count(trends: Trends, item: int, weight: float) -> None:
    row, now = trends.tallies[item], trends.clock[NOW]
    for scale, count in enumerate(faded(trends, item)):
        row[scale] = count + weight
        height = np.log2(row[scale]) + now / (trends.clock[HALF_LIFE] * 10**scale)
        _promote(trends.leaders[scale], trends.heights[scale], item, height)
    row[Tally.FRESH] += 1
    row[Tally.FIRST] = row[Tally.FIRST] or now
    row[Tally.LAST] = now


@inner
def _promote(leaders: Ints, heights: Floats, item: int, height: float) -> None:
    """Fading keeps the leaders' order, so only the item that was counted can move."""
    if height <= heights[-1]:
        return
    place = 0
    while place < LEADERS - 1 and leaders[place] != item:
        place += 1
    while place > 0 and heights[place - 1] < height:
        leaders[place], heights[place] = leaders[place - 1], heights[place - 1]
        place -= 1
    leaders[place], heights[place] = item, height


@inner
def _link(trends: Trends, origin: int, target: int, weight: float) -> None:
    (known, left), row = links_of(trends, origin), origin % LINKED_ITEMS
    targets, strengths = trends.links[row], trends.strengths[row]
    if known < 0:
        strengths[:] = 0
    trends.owners[row, OWNER], trends.owners[row, LINKED_AT] = origin + 1, trends.clock[NOW]
    found, weakest, least = -1, 0, 1e30
    for link in range(LINKS):
        strength = strengths[FADED, link] * left
        strengths[FADED, link] = strength if strength > 1e-9 else 0
        worth = strength + OLD_LINKS * strengths[FRESH, link]
        if targets[link] == target and worth > 0:
            found = link
        if worth < least:
            weakest, least = link, worth
    if found < 0:
        found = weakest
        targets[found], strengths[FADED, found], strengths[FRESH, found] = target, 0, 0
    strengths[FADED, found] += weight
    strengths[FRESH, found] += weight
