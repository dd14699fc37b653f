"""Queries in, lists out, a batch at a time."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from genet_core.catalogue.filters import Eligible
from genet_core.catalogue.items import Catalogue
from genet_core.catalogue.users import People
from genet_core.compiled.arrays import Floats, Ints, Ragged, offsets, ragged, row_of
from genet_core.errors import RequestError
from genet_core.model.histories import Askers, history_of
from genet_core.model.item_table import STATS
from genet_core.model.model import Model, Quotas
from genet_core.model.weights import Head
from genet_core.pipeline import Described, Describer
from genet_core.query import Event, Listing, Query, Route, Source
from genet_core.ranking.diversity import diversify, pool_for
from genet_core.ranking.ranker import ranked, scored_for_one
from genet_core.ranking.reasons import Reasons
from genet_core.retrieval.candidates import Rules
from genet_core.retrieval.quotas import planned
from genet_core.retrieval.search import Search, exact_searches

RANK_ALL_UP_TO = 300  # eligible items; among so few, no candidate source is needed
STEPS_WORTH_KEEPING = 8  # of the GRU; fewer are quicker to take again than to store
BATCH = 128
_ROUTE_HEADS: dict[Route, Head] = {
    "next": Head.NEXT,
    "recommend": Head.RECOMMEND,
    "similar": Head.SIMILAR,
}
_SOURCES: dict[int, Source] = {
    Head.NEXT: "history",
    Head.RECOMMEND: "history",
    Head.PROFILE: "profile",
    Head.SIMILAR: "item",
    Head.POPULAR: "popular",
}


class _Batch(NamedTuple):
    """A batch on its way to becoming listings."""

    askers: Askers
    described: Described
    heads: Ints
    profile: Floats
    scores: Floats


class Engine:
    """Answers from one model and the changes made to it since. One call at a time."""

    def __init__(self, model: Model, search: Mapping[str, Search] | None = None) -> None:
        self.model = model
        self.catalogue = Catalogue(model)
        self.people = People(model, self.catalogue)
        self._describer = Describer(model, search or exact_searches(model))
        self._quotas = np.array([model.facts.quotas.get(head.name, Quotas()) for head in Head])
        self._blank_memo = self._describer.blank_memos(1).tobytes()

    def ask(self, query: Query) -> Listing:
        (answer,) = self.answer([query])
        if isinstance(answer, RequestError):
            raise answer
        return answer

    def answer(self, queries: Sequence[Query]) -> list[Listing | RequestError]:
        """A listing for each query, or the error that is its own."""
        answers: dict[int, Listing | RequestError] = {}
        batches: dict[Eligible, list[int]] = {}
        for place, query in enumerate(queries):
            try:
                eligible = self.catalogue.eligible(query.filter, query.near)
                batches.setdefault(eligible, []).append(place)
            except RequestError as error:
                answers[place] = error
        for eligible, places in batches.items():
            for start in range(0, len(places), BATCH):
                batch = places[start : start + BATCH]
                listings = self._list([queries[place] for place in batch], eligible)
                answers.update(zip(batch, listings, strict=True))
        return [answers[place] for place in range(len(queries))]

    def warm_up(self) -> None:
        """Load or compile every kernel, so that no request waits for that."""
        events = [Event(id_) for id_ in self.model.item_ids.ids(self.model.counts.popular[:3])]
        options = Query(events=events, explain=True, diversity=0.5)
        self.answer([replace(options, route=route) for route in _ROUTE_HEADS])

    def _list(self, queries: Sequence[Query], eligible: Eligible) -> list[Listing]:
        shelf, askers = self.catalogue.shelf, self.people.askers(queries)
        heads, profile, rules = self._rules(queries, askers, eligible)
        memos = self._memos(queries)
        intents, steps = self._describer.intents(shelf, askers, memos)
        described = self._describer.describe(shelf, askers, intents, rules, eligible)
        scores, top = ranked(self.model.ranker, *described, heads, profile, rules.k)
        batch = _Batch(askers, described, heads, profile, scores)
        ids = self.catalogue.ids(described.candidates.values[top.values])
        values, bounds = scores[top.values].tolist(), top.starts.tolist()
        kinds, moved, listings = heads.tolist(), steps.tolist(), []
        for person, query in enumerate(queries):
            cut = slice(bounds[person], bounds[person + 1])
            listing = Listing(ids[cut], values[cut], _SOURCES[kinds[person]])
            if moved[person] >= STEPS_WORTH_KEEPING:
                listing.memo = memos[person].tobytes()
            if query.diversity or query.explain or query.with_attributes:
                self._finish(listing, query, batch, person, top.values[cut])
            listings.append(listing)
        return listings

    def _memos(self, queries: Sequence[Query]) -> Floats:
        blank = self._blank_memo
        memos = [q.memo if q.memo and len(q.memo) == len(blank) else blank for q in queries]
        return np.frombuffer(bytearray().join(memos), np.float32).reshape(len(queries), -1)

    def _rules(
        self, queries: Sequence[Query], askers: Askers, eligible: Eligible
    ) -> tuple[Ints, Floats, Rules]:
        """Each person's head, the share of the profile head, and what the list may hold."""
        few = eligible.count <= RANK_ALL_UP_TO
        wishes = [
            (_ROUTE_HEADS[q.route], q.k, self._repeats(q), few or q.candidates is not None)
            for q in queries
        ]
        excluded = self._item_rows([query.exclude for query in queries])
        offered = self._item_rows([query.candidates or () for query in queries])
        if few:
            offered = ragged(
                [
                    eligible.pool.rows if query.candidates is None else row_of(offered, person)
                    for person, query in enumerate(queries)
                ]
            )
        trained = self.model.users.histories.starts
        return planned(self._quotas, trained, askers, np.array(wishes, np.int64), excluded, offered)

    def _repeats(self, query: Query) -> bool:
        allowed = self.model.facts.repeats if query.repeats == "auto" else query.repeats == "allow"
        return allowed and query.route != "similar"

    def _item_rows(self, lists: Sequence[Sequence[str]]) -> Ragged:
        if not any(lists):
            return Ragged(np.zeros(len(lists) + 1, np.int64), np.empty(0, np.int32))
        rows = self.catalogue.rows([id_ for ids in lists for id_ in ids])
        return Ragged(offsets([len(ids) for ids in lists]), rows)

    def _finish(
        self, listing: Listing, query: Query, batch: _Batch, person: int, places: Ints
    ) -> None:
        """Apply the options that few queries use. `places` are the listing's candidates."""
        candidates, features, new = batch.described
        if query.diversity and len(places):
            start, end = candidates.starts[person : person + 2]
            pool = start + pool_for(batch.scores[start:end], query.k)
            vectors = self.catalogue.records(candidates.values[pool])[:, :-STATS]
            picked, lowered = diversify(batch.scores[pool], vectors, query.k, query.diversity)
            places, listing.scores = pool[picked], lowered.tolist()
            listing.item_ids = self.catalogue.ids(candidates.values[places])
        items = candidates.values[places]
        if query.with_attributes:
            listing.attributes = [dict(self.catalogue.attributes(row)) for row in items.tolist()]
        if query.explain:

            def score(rows: Floats) -> Floats:
                flags, head = np.resize(new[places], len(rows)), batch.heads[person]
                return scored_for_one(self.model.ranker, rows, flags, head, batch.profile[person])

            history = history_of(batch.askers.histories, person)
            reasons = Reasons(self.model, self.catalogue, history)
            listing.reasons = reasons.of(items, features[places], score)
