"""From askers to scored candidates. Serving, evaluation and the ranker's training all run this."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from genet_core.catalogue.filters import Eligible
from genet_core.compiled.arrays import Floats, Ints, Mask, Ragged, grown
from genet_core.compiled.decorators import kernel
from genet_core.compiled.intrinsics import borrowed
from genet_core.model.histories import Askers
from genet_core.model.item_table import Edges, Shelf
from genet_core.model.model import SPACES, Counts, Model, Users
from genet_core.model.weights import Gru
from genet_core.ranking.features.rows import Scratch, feature_rows
from genet_core.retrieval import gru
from genet_core.retrieval.candidates import NEW, Found, Rules, gather
from genet_core.retrieval.search import Search, nearest
from genet_core.retrieval.user_vectors import Intents, intents_of

MOST_SEEN_SKIPPED = 2000


class Described(NamedTuple):
    """Each person's candidates, and for each candidate its features and whether it is new."""

    candidates: Ragged
    features: Floats
    new: Ints


class Describer:
    """Finds and describes candidates. It owns working memory: one call at a time."""

    def __init__(self, model: Model, searches: Mapping[str, Search]) -> None:
        self._model = model
        self._searches = searches
        self._scratch = Scratch(
            np.empty(0, np.int32),
            np.empty(0, np.float32),
            np.zeros((len(model.edges.rarity), 4), np.float32),
        )

    def blank_memos(self, count: int) -> Floats:
        return np.zeros((count, gru.MEMO_HEAD + self._model.dim), np.float32)

    def intents(self, shelf: Shelf, askers: Askers, memos: Floats) -> tuple[Intents, Ints]:
        """The askers' vectors, and the GRU steps taken. Brings `memos` up to date in place."""
        model, facts = self._model, self._model.facts
        learnt = model.users, model.edges, model.gru, facts.window, facts.cosine
        return _intents(*learnt, shelf, askers, memos)

    def describe(
        self, shelf: Shelf, askers: Askers, intents: Intents, rules: Rules, eligible: Eligible
    ) -> Described:
        model, scratch = self._model, self._room_for(len(eligible.mask))
        wanted = _wanted(askers.histories.starts, rules)
        by_sequence, by_taste = (
            nearest(self._searches, space, shelf, eligible, intents[source], wanted[source])
            for source, space in enumerate(SPACES)
        )
        new = eligible.new.nearest(shelf, 1, intents.mean, wanted[NEW])
        found = Found(by_sequence, by_taste, new)
        return _describe(
            model.edges, model.counts, shelf, askers, intents, rules, found, eligible.mask, scratch
        )

    def _room_for(self, items: int) -> Scratch:
        slots, tallies, edge_tallies = self._scratch
        if len(slots) < items:
            self._scratch = Scratch(grown(slots, items, -1), grown(tallies, items, 0), edge_tallies)
        return self._scratch


@kernel
def _intents(
    users: Users,
    edges: Edges,
    weights: Gru,
    window: int,
    cosine: bool,
    shelf: Shelf,
    askers: Askers,
    memos: Floats,
) -> tuple[Intents, Ints]:
    weights, shelf, askers = borrowed((weights, shelf, askers))
    gru.resume(users.histories, users.states, askers, memos)
    steps = gru.advance(weights, shelf, window, askers.histories, memos)
    return intents_of(users, edges, weights, shelf, cosine, askers, memos), steps


@kernel
def _describe(
    edges: Edges,
    counts: Counts,
    shelf: Shelf,
    askers: Askers,
    intents: Intents,
    rules: Rules,
    found: Found,
    allowed: Mask,
    scratch: Scratch,
) -> Described:
    edges, counts, shelf, askers, scratch = borrowed((edges, counts, shelf, askers, scratch))
    candidates = gather(counts, askers, rules, found, allowed, scratch)
    features, new = feature_rows(shelf, edges, counts, askers, intents, candidates, scratch)
    return Described(candidates, features, new)


@kernel
def _wanted(history_starts: Ints, rules: Rules) -> Ints:
    """[sources, people]: each quota, widened for the items that the person may not be shown."""
    wanted = np.zeros((rules.quotas.shape[1], len(rules.k)), np.int64)
    for person in range(len(rules.k)):
        seen = 0 if rules.repeats[person] else history_starts[person + 1] - history_starts[person]
        excluded = rules.excluded.starts[person + 1] - rules.excluded.starts[person]
        for source, quota in enumerate(rules.quotas[person]):
            if quota:
                wanted[source, person] = quota + excluded + min(seen, MOST_SEEN_SKIPPED) // 2
    return wanted
