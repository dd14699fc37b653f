"""Each item's record: its two vectors and its statistics side by side, for one memory fetch."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from genet_core.compiled.arrays import Floats, Ints, unit_rows
from genet_core.compiled.decorators import inner, kernel


class Stat(IntEnum):
    """The last columns of a record, counted from its end. Counts are stored as log(1 + n)."""

    X = -12
    Y = -11
    Z = -10
    EVENTS = -9
    AUDIENCE = -8
    TREND = -7
    RETURNS = -6  # share of its events that were repeats
    APPROVAL = -5  # mean event weight, less the usual one
    BORN = -4  # days from the start of the data to its first event
    KIN = -3  # how far the audiences of the items in its hyperedges lie above the mean
    REACH = -2  # length that the taste vector had before it was made a unit vector
    NEW = -1  # 1 if the model learnt no event of it


STATS = len(Stat)


class Shelf(NamedTuple):
    """Records [items, 2 dim + STATS] and hyperedges [items, width], padded with -1.

    Rows past the trained ones are items that were added since.
    """

    records: Floats
    edges: Ints
    added_records: Floats
    added_edges: Ints


class Edges(NamedTuple):
    """Hyperedges: those of items first, rarest first, then those of users.

    `taste` has a row for each; the rest only for those of items.
    """

    taste: Floats
    sequence: Floats
    rarity: Floats  # inverse document frequency
    share: Floats  # of all events
    audience: Floats  # mean over its items, less the mean over all


@inner
def record_of(shelf: Shelf, item: int) -> Floats:
    trained = len(shelf.records)
    record: Floats = shelf.records[item] if item < trained else shelf.added_records[item - trained]
    return record


@kernel
def records_of(shelf: Shelf, items: Ints) -> Floats:
    records = np.empty((len(items), shelf.records.shape[1]), np.float32)
    for row, item in enumerate(items):
        for column, value in enumerate(record_of(shelf, item)):
            records[row, column] = value
    return records


@inner
def edges_of(shelf: Shelf, item: int) -> Ints:
    trained = len(shelf.edges)
    edges: Ints = shelf.edges[item] if item < trained else shelf.added_edges[item - trained]
    return edges


@kernel
def edge_means(table: Floats, joined: Ints) -> Floats:
    """Eq. 1, from hyperedges to nodes: the mean of the `table` rows that each node joined."""
    means = np.zeros((len(joined), table.shape[1]), np.float32)
    for node in range(len(joined)):
        degree = (joined[node] >= 0).sum()
        for edge in joined[node, :degree]:
            for i in range(table.shape[1]):
                means[node, i] += table[edge, i] / degree
    return means


def bare_shelf(records: Floats, edges: Ints) -> Shelf:
    """The trained items, with none added."""
    return Shelf(records, edges, records[:0].copy(), edges[:0].copy())


def new_records(edges: Edges, joined: Ints, points: Floats, cosine: bool) -> Floats:
    """The records of items without events, from their hyperedges and coordinates alone."""
    sequence, taste = edge_means(edges.sequence, joined), edge_means(edges.taste, joined)
    stats = np.zeros((len(joined), STATS), np.float32)
    stats[:, Stat.X : Stat.Z + 1] = points
    stats[:, Stat.KIN] = edge_means(edges.audience[:, None], joined)[:, 0]
    stats[:, Stat.REACH] = np.linalg.norm(taste, axis=1) if cosine else 1
    stats[:, Stat.NEW] = 1
    if cosine:
        sequence, taste = unit_rows(sequence), unit_rows(taste)
    return np.hstack([sequence, taste, stats])
