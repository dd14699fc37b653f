"""Queries in, lists out, a batch at a time."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from genet_core.catalogue.filters import Eligible
from genet_core.catalogue.items import Catalogue
from genet_core.catalogue.users import UserDirectory
from genet_core.compiled.arrays import Floats, Ints, Ragged, offsets, ragged, row_of
from genet_core.errors import RequestError
from genet_core.model.histories import history_of
from genet_core.model.item_table import STATS
from genet_core.model.model import Model
from genet_core.model.user_batch import UserBatch
from genet_core.model.weights import Head
from genet_core.pipeline import Candidates, Pipeline
from genet_core.query import Event, Listing, Query, Route, Source
from genet_core.ranking.diversity import diversify, pool_for
from genet_core.ranking.ranker import ranked, scored_for_one
from genet_core.ranking.reasons import Reasons
from genet_core.retrieval.gru import blank_states
from genet_core.retrieval.quotas import Rules, planned
from genet_core.retrieval.search import Search, exact_searches
from genet_core.retrieval.user_vectors import user_vectors

RANK_ALL_UP_TO = 300  # Where so few items are eligible, all of them are candidates.
STEPS_WORTH_KEEPING = 8  # Fewer steps of the GRU are quicker to take again than to store.
BATCH = 128
_ROUTE_HEADS: dict[Route, Head] = {
    "next": Head.NEXT,
    "recommend": Head.RECOMMEND,
    "similar": Head.SIMILAR,
    "trending": Head.TRENDING,
}
_SOURCES: dict[int, Source] = {
    Head.NEXT: "history",
    Head.RECOMMEND: "history",
    Head.PROFILE: "profile",
    Head.SIMILAR: "item",
    Head.POPULAR: "popular",
    Head.TRENDING: "popular",
}


class _Scored(NamedTuple):
    """A batch with its candidates scored, before the options that reorder or explain a list."""

    batch: UserBatch
    candidates: Candidates
    heads: Ints
    profile: Floats
    scores: Floats


class Engine:
    """Answers from one model and the changes made to it since. One call at a time."""

    def __init__(self, model: Model, search: Mapping[str, Search] | None = None) -> None:
        self.model = model
        self.catalogue = Catalogue(model)
        self.users = UserDirectory(model, self.catalogue)
        self._pipeline = Pipeline(model, self.catalogue, search or exact_searches(model))
        self._blank_gru_state = blank_states(model.dim, 1).tobytes()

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
                eligible = self.catalogue.eligible(query.filter, query.near, query.timestamp)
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
        self.catalogue.warm_up()
        events = [Event(id_) for id_ in self.model.item_ids.ids(self.model.counts.popular[:3])]
        options = Query(events=events, explain=True, diversity=0.5)
        self.answer([replace(options, route=route) for route in _ROUTE_HEADS])

    def _list(self, queries: Sequence[Query], eligible: Eligible) -> list[Listing]:
        item_table, batch = self.catalogue.item_table, self.users.batch(queries)
        heads, profile, rules = self._rules(queries, batch, eligible)
        gru_states = self._gru_states(queries)
        vectors, steps = user_vectors(self.model, item_table, batch, gru_states)
        lists = self._pipeline.searched(batch, vectors, rules, eligible)
        candidates, spacing = (
            self._pipeline.candidates(lists, 0, len(queries)),
            self.model.metadata.spacing,
        )
        scores, top = ranked(self.model.ranker, *candidates, heads, profile, rules.k, spacing)
        scored = _Scored(batch, candidates, heads, profile, scores)
        ids = self.catalogue.ids(candidates.items.values[top.values])
        values, bounds = scores[top.values].tolist(), top.starts.tolist()
        kinds, moved, listings = heads.tolist(), steps.tolist(), []
        for person, query in enumerate(queries):
            cut = slice(bounds[person], bounds[person + 1])
            listing = Listing(ids[cut], values[cut], _SOURCES[kinds[person]])
            if moved[person] >= STEPS_WORTH_KEEPING:
                listing.gru_state = gru_states[person].tobytes()
            if query.diversity or query.explain or query.with_attributes:
                self._finish(listing, query, scored, person, top.values[cut])
            listings.append(listing)
        return listings

    def _gru_states(self, queries: Sequence[Query]) -> Floats:
        blank = self._blank_gru_state
        gru_states = [
            q.gru_state if q.gru_state and len(q.gru_state) == len(blank) else blank
            for q in queries
        ]
        return np.frombuffer(bytearray().join(gru_states), np.float32).reshape(len(queries), -1)

    def _rules(
        self, queries: Sequence[Query], batch: UserBatch, eligible: Eligible
    ) -> tuple[Ints, Floats, Rules]:
        """Each person's head, the share of the profile head, and what the list may hold."""
        few = eligible.count <= RANK_ALL_UP_TO
        options = [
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
        known = self.catalogue.item_table, self.catalogue.texts, self.catalogue.counts.live
        return planned(
            self.model.quotas, trained, batch, known, np.array(options, np.int64), excluded, offered
        )

    def _repeats(self, query: Query) -> bool:
        allowed = (
            self.model.metadata.repeats if query.repeats == "auto" else query.repeats == "allow"
        )
        return allowed and query.route != "similar"

    def _item_rows(self, lists: Sequence[Sequence[str]]) -> Ragged:
        if not any(lists):
            return Ragged(np.zeros(len(lists) + 1, np.int64), np.empty(0, np.int32))
        rows = self.catalogue.rows([id_ for ids in lists for id_ in ids])
        return Ragged(offsets([len(ids) for ids in lists]), rows)

    def _finish(
        self, listing: Listing, query: Query, scored: _Scored, person: int, places: Ints
    ) -> None:
        """Apply the options that few queries use. `places` are the listing's candidates."""
        candidates, features, new = scored.candidates
        if query.diversity and len(places):
            start, end = candidates.starts[person : person + 2]
            pool = start + pool_for(scored.scores[start:end], query.k)
            vectors = self.catalogue.records(candidates.values[pool])[:, :-STATS]
            picked, lowered = diversify(scored.scores[pool], vectors, query.k, query.diversity)
            places, listing.scores = pool[picked], lowered.tolist()
            listing.item_ids = self.catalogue.ids(candidates.values[places])
        items = candidates.values[places]
        if query.with_attributes:
            listing.attributes = [self.catalogue.shown(row) for row in items.tolist()]
        if query.explain:

            def score(rows: Floats) -> Floats:
                flags, head = np.resize(new[places], len(rows)), scored.heads[person]
                return scored_for_one(self.model.ranker, rows, flags, head, scored.profile[person])

            history = history_of(scored.batch.histories, person)
            reasons = Reasons(self.model, self.catalogue, history)
            listing.reasons = reasons.of(items, features[places], score)
