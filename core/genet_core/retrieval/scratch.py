"""Working memory with an entry for every item, which is too large to allocate for each list."""

from typing import NamedTuple

import numpy as np

from genet_core.compiled.arrays import Floats, Ints, grown
from genet_core.retrieval.shortlist import FREE

EDGE_TALLIES = TERM_TALLIES = 4


class Scratch(NamedTuple):
    """Whatever uses it must leave it as it was, so that a list costs no clearing."""

    slots: Ints  # [items]: FREE, which is negative
    tallies: Floats  # [items]: 0
    edge_tallies: Floats  # [hyperedges of items, EDGE_TALLIES]: 0
    term_tallies: Floats  # [terms, TERM_TALLIES]: 0


def blank_scratch(edges: int, terms: int) -> Scratch:
    by_edge = np.zeros((edges, EDGE_TALLIES), np.float32)
    by_term = np.zeros((terms, TERM_TALLIES), np.float32)
    return Scratch(np.empty(0, np.int32), np.empty(0, np.float32), by_edge, by_term)


def with_room(scratch: Scratch, items: int) -> Scratch:
    if len(scratch.slots) >= items:
        return scratch
    slots, tallies = grown(scratch.slots, items, FREE), grown(scratch.tallies, items, 0)
    return scratch._replace(slots=slots, tallies=tallies)
