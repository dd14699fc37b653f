"""The vectors that stand for a person: short-term intent, and long-term taste."""

from typing import Any, NamedTuple

import numpy as np

from genet_core.compiled.arrays import Floats, Ints, add_scaled, normalise, offsets, rescale
from genet_core.compiled.decorators import inner, kernel
from genet_core.compiled.intrinsics import borrowed
from genet_core.model.histories import (
    HISTORY_WINDOW,
    Histories,
    History,
    last_liked,
    length_of,
    newest_first,
)
from genet_core.model.item_table import (
    SEQUENCE_SPACE,
    TASTE_SPACE,
    Hyperedges,
    ItemTable,
    edges_of,
    record_of,
    trained_table,
    vector_of,
)
from genet_core.model.model import Model, TrainedUsers
from genet_core.model.user_batch import Person, UserBatch, person_of, user_batch
from genet_core.model.weights import Gru
from genet_core.retrieval.gru import STATE_HEADER, advance, blank_states, resume

TRAINED_WEIGHT = 50  # A trained vector weighs at most as much as this many live events.
JOINED_EVENTS = 50  # A newcomer joins the hyperedges of this many of their newest items.
RECENT_DECAY = 0.8  # In `recent`, each item weighs this share of the one after it.


class UserVectors(NamedTuple):
    """Each is [people, dim], or [dim] for one person. All but the first lie in the taste space."""

    sequence: Floats  # Eq. 12
    taste: Floats  # Eq. 10, with live events averaged in
    mean: Floats  # of the items liked
    recent: Floats  # the same mean, fading with age


@inner
def sequence_vector(state: Any, last_item: Any, long_term: Any, residual: Any, blend: Any) -> Any:
    """Eq. 12, from the GRU's state. Training calls this on tensors, and serving on numbers."""
    return state + residual * last_item + blend * long_term


@inner
def vectors_of(vectors: UserVectors, person: int) -> UserVectors:
    sequence, taste, mean, recent = vectors
    return UserVectors(sequence[person], taste[person], mean[person], recent[person])


def user_vectors(
    model: Model, item_table: ItemTable, batch: UserBatch, gru_states: Floats | None = None
) -> tuple[UserVectors, Ints]:
    """Each person's vectors, and the GRU steps that they took. Updates `gru_states` in place."""
    states = blank_states(model.dim, len(batch.rows)) if gru_states is None else gru_states
    window, unit_length = model.metadata.window, model.metadata.unit_length
    learnt = model.users, model.edges, model.gru
    return _user_vectors(*learnt, window, unit_length, item_table, batch, states)


def sample_queries(model: Model, space: str, count: int) -> Floats:
    """The vectors that serving searches a space with, for evenly spaced trained users."""
    rows = np.flatnonzero(np.diff(model.users.histories.starts)).astype(np.int32)
    rows = rows[:: max(1, len(rows) // count)][:count].copy()
    if not len(rows):
        return np.ascontiguousarray(model.vectors(space)[:count])
    _, items, weights, times = model.users.histories
    no_events = Histories(offsets([0] * len(rows)), items[:0], weights[:0], times[:0])
    batch = user_batch(
        model.users, model.counts.periods, rows, rows, no_events, np.zeros(len(rows))
    )
    vectors, _ = user_vectors(model, trained_table(model.records, model.item_edges), batch)
    queries: Floats = getattr(vectors, space)
    return queries


@kernel
def _user_vectors(
    users: TrainedUsers,
    edges: Hyperedges,
    gru: Gru,
    window: int,
    unit_length: bool,
    item_table: ItemTable,
    batch: UserBatch,
    states: Floats,
) -> tuple[UserVectors, Ints]:
    gru, item_table, batch = borrowed((gru, item_table, batch))
    resume(users, batch, states)
    steps = advance(gru, item_table, window, batch.histories, states)
    block = np.zeros((4, len(states), len(gru.residual)), np.float32)
    vectors = UserVectors(block[0], block[1], block[2], block[3])
    for index in range(len(states)):
        person, own = person_of(batch, index), vectors_of(vectors, index)
        learnt = length_of(users.histories, person.row)
        if learnt:
            add_scaled(own.taste, users.taste[person.row], 1.0)
        else:
            _from_hyperedges(users, edges, item_table, person, own.taste)
            if unit_length:
                normalise(own.taste)
        _fold_in(item_table, person.history, learnt, own)
        _from_state(gru, item_table, person.history, states[index, STATE_HEADER:], own)
        normalise(own.mean)
        normalise(own.recent)
        if unit_length:
            normalise(own.sequence)
            normalise(own.taste)
    return vectors, steps


@inner
def _from_hyperedges(
    users: TrainedUsers, edges: Hyperedges, item_table: ItemTable, person: Person, taste: Floats
) -> None:
    """Eq. 1 and 9 for someone who was not trained.

    They join the hyperedges of their attributes and their friends' circles, and then those of
    their items.
    """
    own = set(person.edges)
    for friend in person.friends:
        own.add(users.circle[friend])
    own.discard(np.int32(-1))
    joined, history = own.copy(), person.history
    for event in range(max(0, len(history.items) - JOINED_EVENTS), len(history.items)):
        for edge in edges_of(item_table, history.items[event]):
            if edge >= 0 and history.weights[event] > 0:
                joined.add(edge)
    for edge in joined:
        share = 1 / len(joined) + (1 / len(own) if edge in own else 0)
        add_scaled(taste, edges.taste[edge], share)


@inner
def _fold_in(item_table: ItemTable, history: History, learnt: int, own: UserVectors) -> None:
    """Average the live items into `taste`, as a LightGCN layer would; sum `mean` and `recent`."""
    mass, fading = float(min(max(learnt, 1), TRAINED_WEIGHT)), 1.0
    rescale(own.taste, mass)
    for event in newest_first(history, HISTORY_WINDOW):
        weight = history.weights[event]
        if weight > 0:
            vector = vector_of(record_of(item_table, history.items[event]), TASTE_SPACE)
            add_scaled(own.mean, vector, weight)
            add_scaled(own.recent, vector, weight * fading)
            fading *= RECENT_DECAY
            if event >= learnt:
                add_scaled(own.taste, vector, weight)
                mass += weight
    rescale(own.taste, 1 / mass)


@inner
def _from_state(
    gru: Gru, item_table: ItemTable, history: History, state: Floats, own: UserVectors
) -> None:
    last = last_vector(item_table, history)
    for i in range(len(state)):
        own.sequence[i] = sequence_vector(
            state[i], last[i], own.taste[i], gru.residual[i], gru.blend[i]
        )


@inner
def last_vector(item_table: ItemTable, history: History) -> Floats:
    """The sequence vector of the last item liked; zero if there is none."""
    item = last_liked(history)
    if item < 0:
        return vector_of(np.zeros(item_table.records.shape[1], np.float32), SEQUENCE_SPACE)
    return vector_of(record_of(item_table, item), SEQUENCE_SPACE)
