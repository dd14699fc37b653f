"""Queries in, lists out, a batch at a time."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from genet_core.arrays import Floats, Ints, Ragged, best, kernel, offsets, ragged
from genet_core.candidates import Rules
from genet_core.catalogue import Catalogue
from genet_core.diversity import diversify, pool_for
from genet_core.errors import RequestError
from genet_core.filters import Eligible
from genet_core.histories import Askers, history_of
from genet_core.items import STATS
from genet_core.model import Model, Quotas
from genet_core.people import People
from genet_core.query import Event, Listing, Query, Route, Source
from genet_core.ranker import Head, scored, scored_for_one, space_out
from genet_core.reasons import Reasons
from genet_core.scoring import Described, Describer
from genet_core.search import Search, exact_searches

RANK_ALL_UP_TO = 300  # eligible items; among so few, no candidate source is needed
ORDINARY_K = 40  # quotas grow in proportion past this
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


class _Ranked(NamedTuple):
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
        self.answer([Query(route, events=events, explain=True) for route in _ROUTE_HEADS])

    def _list(self, queries: Sequence[Query], eligible: Eligible) -> list[Listing]:
        shelf, askers = self.catalogue.shelf, self.people.askers(queries)
        routes = np.array([_ROUTE_HEADS[query.route] for query in queries], np.int64)
        heads, profile = _heads(askers, self.model.users.histories.starts, routes)
        memos = self._memos(queries)
        intents, steps = self._describer.intents(shelf, askers, memos)
        rules = self._rules(queries, heads, profile, eligible)
        described = self._describer.describe(shelf, askers, intents, rules, eligible)
        candidates, features, new = described
        scores = scored(self.model.ranker, features, new, candidates.starts, heads, profile)
        space_out(scores, new, candidates.starts)
        ranked = _Ranked(askers, described, heads, profile, scores)
        top = _top(scores, candidates.starts, rules.k)
        ids, values = self.catalogue.ids(candidates.values[top.values]), scores[top.values].tolist()
        bounds, kinds, moved, listings = top.starts.tolist(), heads.tolist(), steps.tolist(), []
        for person, query in enumerate(queries):
            cut = slice(bounds[person], bounds[person + 1])
            listing = Listing(ids[cut], values[cut], _SOURCES[kinds[person]])
            if moved[person]:
                listing.memo = memos[person].tobytes()
            if query.diversity or query.explain or query.with_attributes:
                self._finish(listing, query, ranked, person, top.values[cut])
            listings.append(listing)
        return listings

    def _memos(self, queries: Sequence[Query]) -> Floats:
        blank = self._blank_memo
        memos = [q.memo if q.memo and len(q.memo) == len(blank) else blank for q in queries]
        return np.frombuffer(bytearray().join(memos), np.float32).reshape(len(queries), -1)

    def _rules(
        self, queries: Sequence[Query], heads: Ints, profile: Floats, eligible: Eligible
    ) -> Rules:
        usual = "allow" if self.model.facts.repeats else "never"
        repeats = [
            query.route != "similar"
            and (usual if query.repeats == "auto" else query.repeats) == "allow"
            for query in queries
        ]
        k = np.array([query.k for query in queries], np.int64)
        quotas = _quotas(self._quotas, heads, profile, k)
        offered = self._item_rows([query.candidates or () for query in queries])
        closed = [query.candidates is not None for query in queries]
        if eligible.count <= RANK_ALL_UP_TO:
            offered = ragged(
                [offered.row(i) if own else eligible.rows for i, own in enumerate(closed)]
            )
            quotas[:] = 0
        elif any(closed):
            quotas[closed] = 0
        excluded = self._item_rows([query.exclude for query in queries])
        return Rules(k, np.array(repeats), excluded, offered, quotas)

    def _item_rows(self, lists: Sequence[Sequence[str]]) -> Ragged:
        if not any(lists):
            return Ragged(np.zeros(len(lists) + 1, np.int64), np.empty(0, np.int32))
        rows = self.catalogue.rows([id_ for ids in lists for id_ in ids])
        return Ragged(offsets([len(ids) for ids in lists]), rows)

    def _finish(
        self, listing: Listing, query: Query, ranked: _Ranked, person: int, places: Ints
    ) -> None:
        """Apply the options that few queries use. `places` are the listing's candidates."""
        candidates, features, new = ranked.described
        if query.diversity and len(places):
            start, end = candidates.starts[person : person + 2]
            pool = start + pool_for(ranked.scores[start:end], query.k)
            vectors = self.catalogue.records(candidates.values[pool])[:, :-STATS]
            picked, lowered = diversify(ranked.scores[pool], vectors, query.k, query.diversity)
            places, listing.scores = pool[picked], lowered.tolist()
            listing.item_ids = self.catalogue.ids(candidates.values[places])
        items = candidates.values[places]
        if query.with_attributes:
            listing.attributes = [dict(self.catalogue.attributes(row)) for row in items.tolist()]
        if query.explain:

            def score(rows: Floats) -> Floats:
                flags, head = np.resize(new[places], len(rows)), ranked.heads[person]
                return scored_for_one(self.model.ranker, rows, flags, head, ranked.profile[person])

            history = history_of(ranked.askers.histories, person)
            reasons = Reasons(self.model, self.catalogue, history)
            listing.reasons = reasons.of(items, features[places], score)


@kernel
def _heads(askers: Askers, trained_starts: Ints, routes: Ints) -> tuple[Ints, Floats]:
    """Each person's head, and the share of the profile head, which fades with each liked event."""
    heads, profile = routes.copy(), np.zeros(len(routes), np.float32)
    for person, user in enumerate(askers.users):
        events = (history_of(askers.histories, person).weights > 0).sum()
        described = (
            askers.friends.starts[person + 1] > askers.friends.starts[person]
            or askers.edges.starts[person + 1] > askers.edges.starts[person]
        )
        if not events:
            heads[person] = Head.PROFILE.value if described else Head.POPULAR.value
        elif described and (user < 0 or trained_starts[user + 1] == trained_starts[user]):
            profile[person] = 0.5**events if events < 10 else 0
    return heads, profile


@kernel
def _quotas(by_head: Ints, heads: Ints, profile: Floats, k: Ints) -> Ints:
    quotas = np.empty((len(heads), by_head.shape[1]), np.int64)
    for person, head in enumerate(heads):
        for source in range(by_head.shape[1]):
            blended = by_head[Head.PROFILE.value, source] if profile[person] else 0
            quota = max(by_head[head, source], blended)
            quotas[person, source] = quota * max(k[person], ORDINARY_K) // ORDINARY_K
    return quotas


@kernel
def _top(scores: Floats, starts: Ints, k: Ints) -> Ragged:
    """Where each person's k best scores stand."""
    bounds, places = np.zeros(len(starts), np.int64), np.empty(len(scores), np.int32)
    for person in range(len(k)):
        chosen = best(scores[starts[person] : starts[person + 1]], k[person])
        bounds[person + 1] = bounds[person] + len(chosen)
        for rank, place in enumerate(chosen):
            places[bounds[person] + rank] = starts[person] + place
    return Ragged(bounds, places[: bounds[-1]])
