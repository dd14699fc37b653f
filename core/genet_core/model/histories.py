"""Many people's events, as flat arrays."""

from typing import NamedTuple

import numpy as np

from genet_core.compiled.arrays import Floats, Ints
from genet_core.compiled.decorators import inner

HISTORY_WINDOW = 200  # The user vectors and most features look at this many of the newest events.
VISIT_WINDOW = 2000  # A person's own events with an item are counted among this many.
FAST_DECAY = 0.7  # Where only recent events matter, each weighs this share of the one after it.
VISIT_DECAY = 0.99  # Likewise, where a person's habits matter.
TAKEN_BACK = -1e-9  # A like that was undone, or that a dislike followed, barely counts against.


class Histories(NamedTuple):
    """Person i's events, oldest first, are `starts[i] : starts[i + 1]`. Time 0 is unknown."""

    starts: Ints
    items: Ints
    weights: Floats
    times: Floats


class History(NamedTuple):
    """One person's events, oldest first."""

    items: Ints
    weights: Floats
    times: Floats


@inner
def history_of(histories: Histories, person: int) -> History:
    start, end = histories.starts[person], histories.starts[person + 1]
    return History(
        histories.items[start:end], histories.weights[start:end], histories.times[start:end]
    )


@inner
def length_of(histories: Histories, person: int) -> int:
    """How many events the person has. Person -1, who is unknown, has none."""
    return int(histories.starts[person + 1] - histories.starts[person]) if person >= 0 else 0


@inner
def last_liked(history: History) -> int:
    """The item of the newest event that was not against it, or -1."""
    for event in range(len(history.items) - 1, -1, -1):
        if history.weights[event] > 0:
            return int(history.items[event])
    return -1


@inner
def newest_first(history: History, window: int) -> range:
    """The positions of the history's last `window` events, from the newest back."""
    return range(len(history.items) - 1, max(0, len(history.items) - window) - 1, -1)


@inner
def continued(trained: Histories, users: Ints, live: Histories) -> Histories:
    """Each user's trained events, then the live ones that have a known item and a weight."""
    size = len(live.items)
    for user in users:
        size += length_of(trained, user)
    starts = np.zeros(len(users) + 1, np.int64)
    whole = Histories(starts, np.empty(size, np.int32), np.empty(size, np.float32), np.empty(size))
    for person, user in enumerate(users):
        at = _copy(trained, user, whole, starts[person]) if user >= 0 else starts[person]
        starts[person + 1] = _copy(live, person, whole, at)
        _take_back(history_of(whole, person))
    end = starts[-1]
    return Histories(starts, whole.items[:end], whole.weights[:end], whole.times[:end])


@inner
def _copy(source: Histories, person: int, target: Histories, at: int) -> int:
    for event in range(source.starts[person], source.starts[person + 1]):
        if source.items[event] >= 0 and source.weights[event] != 0:
            target.items[at] = source.items[event]
            target.weights[at] = source.weights[event]
            target.times[at] = source.times[event]
            at += 1
    return at


@inner
def _take_back(history: History) -> None:
    """A dislike cancels the person's earlier events in favour of its item."""
    items, weights, _ = history
    if (weights < 0).any():
        disliked = {np.int32(-1)}
        for event in range(len(items) - 1, -1, -1):
            if weights[event] < 0:
                disliked.add(items[event])
            elif items[event] in disliked:
                weights[event] = TAKEN_BACK
