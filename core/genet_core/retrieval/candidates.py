"""Candidates: the few hundred items, from several sources, that the ranker chooses among."""

import numpy as np

from genet_core.catalogue.live_counts import Live
from genet_core.compiled.arrays import Ints, Mask, Ragged, row_of
from genet_core.compiled.decorators import inner
from genet_core.model.histories import History
from genet_core.model.model import Counts
from genet_core.model.texts import Texts
from genet_core.model.user_batch import UserBatch, person_of
from genet_core.retrieval.quotas import Rules
from genet_core.retrieval.scratch import Scratch
from genet_core.retrieval.shortlist import FREE, TAKEN, Shortlist, take_first
from genet_core.retrieval.sources import Context, Neighbours, take_from_each


@inner
def gather(
    counts: Counts,
    live: Live,
    texts: Texts,
    batch: UserBatch,
    people: tuple[int, int],
    rules: Rules,
    neighbours: Neighbours,
    allowed: Mask,
    scratch: Scratch,
) -> Ragged:
    """Distinct eligible candidates for a range of people: k or more, unless fewer are eligible."""
    first, end = people
    starts, slots = np.zeros(end - first + 1, np.int64), scratch.slots
    room = rules.quotas[first:end].sum() + rules.k[first:end].sum() + len(rules.offered.values)
    items, size = np.empty(room, np.int32), np.zeros(1, np.int64)
    shortlist = Shortlist(items, size, allowed, slots, scratch.tallies)
    for index in range(first, end):
        start = size[0]
        person, repeats = person_of(batch, index), rules.repeats[index]
        excluded, offered = row_of(rules.excluded, index), row_of(rules.offered, index)
        _ban(person.history, excluded, repeats, slots)
        take_first(shortlist, offered, len(offered))
        if not rules.closed[index]:
            sequence, taste, new = neighbours
            nearest = Neighbours(sequence[index], taste[index], new[index])
            context = Context(shortlist, counts, live, texts, person, nearest, repeats)
            take_from_each(context, rules.quotas[index])
            _fill(shortlist, counts.popular, start + rules.k[index])
        starts[index - first + 1] = size[0]
        for touched in (person.history.items, excluded, items[start : size[0]]):
            for item in touched:
                if item >= 0:
                    slots[item] = FREE
    return Ragged(starts, items[: size[0]])


@inner
def _ban(history: History, excluded: Ints, repeats: bool, slots: Ints) -> None:
    """Rule out excluded items, those last met with a dislike and, without `repeats`, all seen."""
    for event, item in enumerate(history.items):
        slots[item] = FREE if repeats and history.weights[event] > 0 else TAKEN
    for item in excluded:
        if item >= 0:
            slots[item] = TAKEN


@inner
def _fill(shortlist: Shortlist, popular: Ints, size: int) -> None:
    """If the sources left the shortlist below that size, add popular items and then added ones."""
    take_first(shortlist, popular, size - shortlist.size[0])
    if shortlist.size[0] < size:
        added = np.arange(len(popular), len(shortlist.allowed)).astype(np.int32)
        take_first(shortlist, added, size - shortlist.size[0])
