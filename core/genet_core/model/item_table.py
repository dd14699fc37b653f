"""Each item's record: its vectors and its statistics side by side, for one memory fetch."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from genet_core.compiled.arrays import Floats, Ints, unit_rows
from genet_core.compiled.decorators import inner, kernel

SPACES = ("sequence", "taste")  # A record starts with one vector in each.
SEQUENCE_SPACE, TASTE_SPACE = range(len(SPACES))


class Stat(IntEnum):
    """The last columns of a record, counted from its end. Counts are stored as log(1 + n)."""

    RELEASED = -13  # days from 1970 to the date of its release, or zero if it has none
    X = -12  # X, Y and Z are its position on the unit sphere, or zero if it has none
    Y = -11
    Z = -10
    EVENTS = -9  # events in its favour
    AUDIENCE = -8  # distinct people behind those events
    TREND = -7  # the same events, each fading with its age
    RETURNS = -6  # share of its events that were repeats
    APPROVAL = -5  # mean weight of its events, less the mean of all events
    FIRST_SEEN = -4  # days from the start of the data to its first event
    KIN = -3  # mean audience of the items in its hyperedges, less the mean of all items
    TASTE_NORM = -2  # length that its taste vector had before it was normalised
    NEW = -1  # 1 if the model learnt no event of it


STATS = len(Stat)
POSITION = slice(Stat.X, Stat.Z + 1)


class ItemTable(NamedTuple):
    """Records [items, spaces * dim + STATS], and hyperedges [items, width] padded with -1.

    Rows past the trained ones are items that were added since.
    """

    records: Floats
    edges: Ints
    added_records: Floats
    added_edges: Ints


class Hyperedges(NamedTuple):
    """The hyperedges of items come first, from the rarest to the commonest, then those of users.

    `taste` has a row for every hyperedge. The other arrays cover only those of items.
    """

    taste: Floats
    sequence: Floats
    rarity: Floats  # inverse document frequency
    share: Floats  # of all events, that are on its items
    audience: Floats  # mean audience of its items, less the mean of all items


@inner
def record_of(item_table: ItemTable, item: int) -> Floats:
    trained = len(item_table.records)
    record: Floats = (
        item_table.records[item] if item < trained else item_table.added_records[item - trained]
    )
    return record


@inner
def vector_of(record: Floats, space: int) -> Floats:
    dim = (len(record) - STATS) // len(SPACES)
    return record[space * dim : (space + 1) * dim]


@kernel
def records_of(item_table: ItemTable, items: Ints) -> Floats:
    records = np.empty((len(items), item_table.records.shape[1]), np.float32)
    for row, item in enumerate(items):
        for column, value in enumerate(record_of(item_table, item)):
            records[row, column] = value
    return records


@inner
def edges_of(item_table: ItemTable, item: int) -> Ints:
    trained = len(item_table.edges)
    edges: Ints = (
        item_table.edges[item] if item < trained else item_table.added_edges[item - trained]
    )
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


def trained_table(records: Floats, edges: Ints) -> ItemTable:
    """The trained items, with none added."""
    return ItemTable(records, edges, records[:0].copy(), edges[:0].copy())


def new_records(edges: Hyperedges, joined: Ints, points: Floats, unit_length: bool) -> Floats:
    """The records of items without events, from their hyperedges and coordinates alone."""
    sequence, taste = edge_means(edges.sequence, joined), edge_means(edges.taste, joined)
    stats = np.zeros((len(joined), STATS), np.float32)
    stats[:, POSITION] = points
    stats[:, Stat.KIN] = edge_means(edges.audience[:, None], joined)[:, 0]
    stats[:, Stat.TASTE_NORM] = np.linalg.norm(taste, axis=1) if unit_length else 1
    stats[:, Stat.NEW] = 1
    if unit_length:
        sequence, taste = unit_rows(sequence), unit_rows(taste)
    return np.hstack([sequence, taste, stats])
