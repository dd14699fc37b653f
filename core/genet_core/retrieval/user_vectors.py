"""The vectors that stand for a person: short-term intent, and long-term taste."""

from typing import NamedTuple

import numpy as np

from genet_core.compiled.arrays import Floats, add_scaled, normalise, rescale, row_of
from genet_core.compiled.decorators import inner
from genet_core.model.histories import Askers, History, history_of
from genet_core.model.item_table import Edges, Shelf, edges_of, record_of
from genet_core.model.model import Users
from genet_core.model.weights import Gru
from genet_core.retrieval.gru import MEMO_HEAD

REMEMBERED = 200  # the newest events that vectors and most features look at
TRAINED_MASS = 50  # a trained vector outweighs at most this many live events
RECENT_DECAY = 0.8


class Intents(NamedTuple):
    """Each is [people, dim]; `sequence` lies in the sequence space, the rest in the taste space."""

    sequence: Floats  # Eq. 12
    taste: Floats  # Eq. 10, carried forward by live events
    mean: Floats  # of the items liked
    recent: Floats  # likewise, fading with age


@inner
def intents_of(
    users: Users, edges: Edges, gru: Gru, shelf: Shelf, cosine: bool, askers: Askers, memos: Floats
) -> Intents:
    """`memos` must be up to date."""
    vectors = np.zeros((4, len(memos), len(gru.residual)), np.float32)
    sequence, taste, mean, recent = vectors[0], vectors[1], vectors[2], vectors[3]
    for person, user in enumerate(askers.users):
        history = history_of(askers.histories, person)
        learnt = users.histories.starts[user + 1] - users.histories.starts[user] if user >= 0 else 0
        if learnt:
            add_scaled(taste[person], users.taste[user], 1.0)
        else:
            _update(users, edges, shelf, askers, person, taste[person])
            if cosine:
                normalise(taste[person])
        _fold_in(shelf, history, learnt, taste[person], mean[person], recent[person])
        last = last_liked(history)
        for i in range(len(gru.residual)):
            sequence[person, i] = memos[person, MEMO_HEAD + i] + gru.blend[i] * taste[person, i]
        if last >= 0:
            record = record_of(shelf, last)
            for i in range(len(gru.residual)):
                sequence[person, i] += gru.residual[i] * record[i]
        for kind in range(0 if cosine else 2, 4):
            normalise(vectors[kind, person])
    return Intents(sequence, taste, mean, recent)


@inner
def last_liked(history: History) -> int:
    """The item of the newest event that was not against it, or -1."""
    for event in range(len(history.items) - 1, -1, -1):
        if history.weights[event] > 0:
            return int(history.items[event])
    return -1


@inner
def _update(
    users: Users, edges: Edges, shelf: Shelf, askers: Askers, person: int, vector: Floats
) -> None:
    """Eq. 1 and 9 for someone who was not trained.

    They join the hyperedges of their attributes and their friends' circles, and then those of
    their items.
    """
    own = set(row_of(askers.edges, person))
    for friend in row_of(askers.friends, person):
        own.add(users.circle[friend])
    own.discard(np.int32(-1))
    joined, history = own.copy(), history_of(askers.histories, person)
    for event in range(max(0, len(history.items) - TRAINED_MASS), len(history.items)):
        for edge in edges_of(shelf, history.items[event]):
            if edge >= 0 and history.weights[event] > 0:
                joined.add(edge)
    for edge in joined:
        share = 1 / len(joined) + (1 / len(own) if edge in own else 0)
        add_scaled(vector, edges.taste[edge], share)


@inner
def _fold_in(
    shelf: Shelf, history: History, learnt: int, taste: Floats, mean: Floats, recent: Floats
) -> None:
    """Average the live items into `taste`, as a LightGCN layer would; sum `mean` and `recent`."""
    dim, length = len(taste), len(history.items)
    mass, fading = float(min(max(learnt, 1), TRAINED_MASS)), 1.0
    rescale(taste, mass)
    for event in range(length - 1, max(0, length - REMEMBERED) - 1, -1):
        weight, vector = history.weights[event], record_of(shelf, history.items[event])[dim:]
        if weight > 0:
            add_scaled(mean, vector, weight)
            add_scaled(recent, vector, weight * fading)
            fading *= RECENT_DECAY
            if event >= learnt:
                add_scaled(taste, vector, weight)
                mass += weight
    rescale(taste, 1 / mass)
