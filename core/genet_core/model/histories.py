"""Many people's events, as flat arrays."""

from typing import NamedTuple

import numpy as np

from genet_core.compiled.arrays import Floats, Ints, Ragged
from genet_core.compiled.decorators import inner, kernel

TAKEN_BACK = -1e-9  # the weight of a like that a dislike followed: against the item, but barely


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


class Askers(NamedTuple):
    """All that is known of the people for whom a batch of lists is made."""

    users: Ints  # the trained row of each, or -1
    histories: Histories  # trained events, then live ones
    friends: Ragged  # trained users
    edges: Ragged  # hyperedges of their attributes
    idle: Floats  # seconds known to have passed since their last event


@inner
def history_of(histories: Histories, person: int) -> History:
    start, end = histories.starts[person], histories.starts[person + 1]
    return History(
        histories.items[start:end], histories.weights[start:end], histories.times[start:end]
    )


@kernel
def continued(trained: Histories, users: Ints, live: Histories) -> Histories:
    """Each user's trained events, then the live ones that have a known item and a weight."""
    size = len(live.items)
    for user in users:
        size += trained.starts[user + 1] - trained.starts[user] if user >= 0 else 0
    starts = np.zeros(len(users) + 1, np.int64)
    whole = Histories(starts, np.empty(size, np.int32), np.empty(size, np.float32), np.empty(size))
    for person, user in enumerate(users):
        at = _copy(trained, user, whole, starts[person]) if user >= 0 else starts[person]
        starts[person + 1] = _copy(live, person, whole, at)
        _take_back(history_of(whole, person))
    return whole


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
