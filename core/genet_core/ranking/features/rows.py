"""One feature row for each candidate of each person."""

from typing import NamedTuple

import numpy as np

from genet_core.compiled.arrays import Floats, Ints, Ragged, row_of
from genet_core.compiled.decorators import inner
from genet_core.compiled.intrinsics import prefetch
from genet_core.model.histories import Askers, History, history_of
from genet_core.model.item_table import Edges, Shelf, Stat, edges_of, record_of
from genet_core.model.model import Counts
from genet_core.ranking.features.habits import describe_habits, describe_person
from genet_core.ranking.features.links import describe_links, describe_peers
from genet_core.ranking.features.names import FEATURES, F
from genet_core.ranking.features.overlap import describe_overlap
from genet_core.ranking.features.places import describe_places
from genet_core.retrieval.user_vectors import Intents, last_liked

DAY = 86_400


class Scratch(NamedTuple):
    """Working memory that each kernel leaves as it found it, so that a list costs no clearing."""

    slots: Ints  # [items]: -1, or the item's place among the candidates
    tallies: Floats  # [items]: 0
    edge_tallies: Floats  # [item hyperedges, 4]: 0


@inner
def feature_rows(
    shelf: Shelf,
    edges: Edges,
    counts: Counts,
    askers: Askers,
    intents: Intents,
    candidates: Ragged,
    scratch: Scratch,
) -> tuple[Floats, Ints]:
    """Features [candidates, FEATURES], and for each candidate 1 if the item is new."""
    features = np.zeros((len(candidates.values), FEATURES), np.float32)
    new, slots = np.zeros(len(features), np.uint8), scratch.slots
    for person in range(len(askers.users)):
        start, end = candidates.starts[person], candidates.starts[person + 1]
        items, rows = candidates.values[start:end], features[start:end]
        history = history_of(askers.histories, person)
        friends, groups = row_of(askers.friends, person), row_of(askers.edges, person)
        for slot, item in enumerate(items):
            slots[item] = slot
            prefetch(record_of(shelf, item))
            prefetch(edges_of(shelf, item))
        describe_links(counts, history, slots, rows)
        describe_peers(counts, friends, groups, slots, rows)
        _describe_items(shelf, intents, person, last_liked(history), items, rows, new[start:end])
        _describe_era(shelf, counts, history, items, rows)
        describe_overlap(shelf, edges, history, items, scratch.edge_tallies, rows)
        describe_habits(history, slots, rows)
        describe_places(shelf, counts, history, friends, items, rows)
        for item in items:
            slots[item] = -1
        context = describe_person(shelf, history, scratch.tallies)
        context[F.TRAINED] = askers.users[person] >= 0
        context[F.IDLE] = np.log1p(askers.idle[person] / DAY)
        context[F.CIRCLE] = np.log1p(len(friends))
        for slot in range(len(items)):
            for column in range(F.LENGTH.value, FEATURES):
                rows[slot, column] = context[column]
    return features, new


@inner
def _describe_items(
    shelf: Shelf, intents: Intents, person: int, last: int, items: Ints, rows: Floats, new: Ints
) -> None:
    dim = intents.taste.shape[1]
    sequence, taste = intents.sequence[person], intents.taste[person]
    mean, recent = intents.mean[person], intents.recent[person]
    previous = record_of(shelf, last)[:dim] if last >= 0 else np.zeros(dim, np.float32)
    for slot, item in enumerate(items):
        record = record_of(shelf, item)
        by_sequence = by_last = by_taste = by_mean = by_recent = np.float32(0)
        for i in range(dim):
            ordered, tasted = record[i], record[np.uint64(dim + i)]
            by_sequence += sequence[i] * ordered
            by_last += previous[i] * ordered
            by_taste += taste[i] * tasted
            by_mean += mean[i] * tasted
            by_recent += recent[i] * tasted
        rows[slot, F.SEQUENCE], rows[slot, F.LIKE_LAST] = by_sequence, by_last
        rows[slot, F.TASTE] = by_taste
        rows[slot, F.TASTE_MEAN] = by_mean * record[Stat.REACH]
        rows[slot, F.TASTE_RECENT] = by_recent * record[Stat.REACH]
        rows[slot, F.EVENTS] = record[Stat.EVENTS]
        rows[slot, F.AUDIENCE] = record[Stat.AUDIENCE]
        rows[slot, F.TREND] = record[Stat.TREND]
        rows[slot, F.RETURNS] = record[Stat.RETURNS]
        rows[slot, F.APPROVAL] = record[Stat.APPROVAL]
        rows[slot, F.KIN] = record[Stat.KIN]
        new[slot] = record[Stat.NEW] > 0


@inner
def _describe_era(
    shelf: Shelf, counts: Counts, history: History, items: Ints, rows: Floats
) -> None:
    """How each item stood when the person was last active; later times count as the data's end."""
    if not len(counts.periods) or not len(history.items):
        return
    moment = min(history.times[-1], counts.periods[-1]) or counts.periods[-1]
    period = np.searchsorted(counts.periods[1:-1], moment)
    days = np.float32((moment - counts.periods[0]) / DAY)
    eras, records = counts.eras, shelf.records
    for slot, item in enumerate(items):
        if item < len(eras):
            age = days - records[item, Stat.BORN]
            rows[slot, F.ERA] = eras[item, period] / np.float32(16)
            rows[slot, F.AGE] = np.sign(age) * np.sqrt(np.sqrt(abs(age)))
