"""What a feature function may read, and two steps that several of them take."""

from typing import NamedTuple

import numpy as np

from genet_core.catalogue.live_counts import Live
from genet_core.compiled.arrays import Floats, Ints, Links
from genet_core.compiled.decorators import inner
from genet_core.model.item_table import Hyperedges, ItemTable
from genet_core.model.model import Counts
from genet_core.model.texts import Texts
from genet_core.model.user_batch import Person
from genet_core.retrieval.scratch import Scratch
from genet_core.retrieval.user_vectors import UserVectors


class Context(NamedTuple):
    """The model, one person, and that person's candidates."""

    item_table: ItemTable
    edges: Hyperedges
    counts: Counts
    live: Live
    texts: Texts
    person: Person
    vectors: UserVectors
    items: Ints  # the candidates
    scratch: Scratch  # its `slots` give each item's place among the candidates, or -1


@inner
def add_links(links: Links, origin: int, weight: float, slots: Ints, column: Floats) -> None:
    """Add the origin's links to the candidates that they reach. An added item has no links."""
    if origin < len(links.starts) - 1:
        for link in range(links.starts[origin], links.starts[origin + 1]):
            slot = slots[links.items[link]]
            if slot >= 0:
                column[slot] += weight * links.weights[link]


@inner
def square_roots(columns: tuple[Floats, ...]) -> None:
    """Replace sums by their square roots, so that a few large ones do not dominate the ranker."""
    for column in columns:
        for slot in range(len(column)):
            column[slot] = np.sqrt(column[slot])
