"""The people for whom a batch of lists is made, in serving and in the ranker's training."""

from typing import NamedTuple

import numpy as np

from genet_core.compiled.arrays import Floats, Ints, Ragged, row_of, take
from genet_core.compiled.decorators import inner, kernel
from genet_core.model.histories import Histories, History, continued, history_of
from genet_core.model.model import TrainedUsers

MOST_FRIENDS = 100  # Only a person's first friends count.


class UserBatch(NamedTuple):
    """One entry for each list."""

    rows: Ints  # among the trained users, or -1
    histories: Histories  # trained events, then live ones
    friends: Ragged  # rows of trained users
    edges: Ragged  # hyperedges of their attributes
    idle: Floats  # seconds known to have passed since their last event
    now: Floats  # the time that the list is for


class Person(NamedTuple):
    """One entry of a `UserBatch`."""

    row: int
    history: History
    friends: Ints
    edges: Ints
    idle: float
    now: float


@inner
def person_of(batch: UserBatch, index: int) -> Person:
    friends, edges = row_of(batch.friends, index), row_of(batch.edges, index)
    history = history_of(batch.histories, index)
    return Person(batch.rows[index], history, friends, edges, batch.idle[index], batch.now[index])


@kernel
def user_batch(
    users: TrainedUsers, periods: Floats, rows: Ints, profiles: Ints, live: Histories, now: Floats
) -> UserBatch:
    """The trained users at `rows`, each followed by their `live` events.

    They have the friends and attributes of the users at `profiles`, which differ from `rows` only
    where training asks for a user as if they were a stranger. Someone without live events has been
    idle from their last event to the end of the data. A model without `periods` ignores all times.
    """
    if not len(periods):
        live.times[:] = 0
    histories, idle = continued(users.histories, rows, live), np.zeros(len(rows))
    for index in range(len(rows) if len(periods) else 0):
        times = history_of(histories, index).times
        if live.starts[index] == live.starts[index + 1] and len(times) and times[-1]:
            idle[index] = max(periods[-1] - times[-1], 0)
    friends, edges = take(users.friends, profiles), take(users.edges, profiles)
    return UserBatch(rows, histories, friends, edges, idle, now)
