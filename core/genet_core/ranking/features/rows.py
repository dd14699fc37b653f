"""One feature row for each candidate. To add features, write their function and list it here."""

from collections.abc import Iterable

import numpy as np

from genet_core.catalogue.live_counts import Live
from genet_core.compiled.arrays import Floats, Ints, Ragged
from genet_core.compiled.decorators import inner
from genet_core.compiled.intrinsics import borrowed, prefetch
from genet_core.compiled.unrolling import parameters, unrolled
from genet_core.model.item_table import Hyperedges, ItemTable, Stat, edges_of, record_of
from genet_core.model.model import Counts
from genet_core.model.texts import Texts, neighbours_of, terms_of
from genet_core.model.trends import Tally
from genet_core.model.user_batch import UserBatch, person_of
from genet_core.ranking.features import (
    covisitation,
    habits,
    likeness,
    overlap,
    person,
    places,
    popularity,
    present,
    rhythms,
    social,
    vectors,
)
from genet_core.ranking.features.context import Context
from genet_core.retrieval.scratch import Scratch
from genet_core.retrieval.shortlist import FREE
from genet_core.retrieval.user_vectors import UserVectors, vectors_of

FUNCTIONS = (
    vectors.inner_products,
    covisitation.links_from_history,
    overlap.shared_hyperedges,
    habits.own_visits,
    habits.this_session,
    habits.routines,
    places.distances,
    social.of_friends,
    social.of_peers,
    popularity.statistics,
    popularity.release,
    popularity.at_last_event,
    person.experience,
    person.leanings,
    person.intent,
    person.pace,
    person.sociability,
    present.live_counts,
    present.live_links,
    rhythms.pause,
    rhythms.own_rhythms,
    likeness.cosines,
    likeness.through_neighbours,
    likeness.neighbourhood,
)
FEATURES = tuple(name for function in FUNCTIONS for name in parameters(function))
_WIDTH, _compute_each = len(FEATURES), unrolled(FUNCTIONS)

TRAINED, UNTRIED, TRIED = range(3)
"""An item's standing: the model learnt events of it, nobody has had it, or people have since."""


def columns(names: Iterable[str]) -> list[int]:
    """Where the features of these names stand in a row."""
    return [FEATURES.index(name) for name in names]


@inner
def feature_rows(
    item_table: ItemTable,
    edges: Hyperedges,
    counts: Counts,
    live: Live,
    texts: Texts,
    batch: UserBatch,
    first: int,
    user_vectors: UserVectors,
    candidates: Ragged,
    scratch: Scratch,
) -> tuple[Floats, Ints]:
    """Features [candidates, FEATURES], and each one's standing, for the people from `first` on."""
    features = np.zeros((len(candidates.values), _WIDTH), np.float32)
    new = np.zeros(len(features), np.uint8)
    for index in range(len(candidates.starts) - 1):
        start, end = candidates.starts[index], candidates.starts[index + 1]
        items, rows = borrowed((candidates.values[start:end], features[start:end]))
        for slot, item in enumerate(items):
            scratch.slots[item] = slot
            prefetch(record_of(item_table, item))
            prefetch(edges_of(item_table, item))
            prefetch(live.trends.tallies[live.slots[item]])
            prefetch(terms_of(texts, item))
            prefetch(neighbours_of(texts, item))
        about = person_of(batch, first + index), vectors_of(user_vectors, first + index)
        _compute_each(
            Context(item_table, edges, counts, live, texts, *about, items, scratch), rows.T
        )
        for slot, item in enumerate(items):
            scratch.slots[item] = FREE
            if record_of(item_table, item)[Stat.NEW] > 0:
                tried = live.trends.tallies[live.slots[item], Tally.LAST] > 0
                new[start + slot] = TRIED if tried else UNTRIED
    return features, new
