"""Recommendations inside your own process, with no server."""

from collections.abc import Sequence
from copy import copy
from pathlib import Path
from threading import Lock
from typing import Any, Self

from pydantic import ValidationError

from genet_core.errors import RequestError
from genet_core.query import Listing, Query
from genet_core.registry.versions import Versions
from genet_core.systems import require_supported_system
from genet_service.archive.keeper import Keeper
from genet_service.archive.opening import open_served
from genet_service.refusals import refusals
from genet_service.runtime.live_model import LiveModel
from genet_service.schemas import NextRequest, RecommendRequest, SimilarRequest, TrendingRequest
from genet_service.store.model import Reads, Removals, StoreLost


class Recommender:
    """One model version, by default the current one, answering as the service would.

    Where the folder has been served, each call reads that live state: events, posted and hidden
    items, and erasures. It adds nothing to them. Options are those of the HTTP routes, less paging.
    Threads may share a recommender, and take turns.
    """

    def __init__(
        self,
        models: str | Path,
        *,
        redis: str | None = None,
        redis_prefix: str | None = None,
        version: str | None = None,
    ) -> None:
        require_supported_system()
        versions = Versions(models)
        self._opened = versions.open(version)
        self.keeper = open_served(versions, redis, redis_prefix)
        self.served = self._load(Removals())
        self.version = self._opened.manifest.version
        self._lock = Lock()

    def recommend(self, user_id: str | None = None, **options: Any) -> Listing:
        """What a user, or someone described by `attributes` and `friends`, will want."""
        return self._ask(RecommendRequest, user_id=user_id, **options)

    def next(self, user_id: str | None = None, **options: Any) -> Listing:
        """What comes next for a user, or after a sequence of `items`."""
        return self._ask(NextRequest, user_id=user_id, **options)

    def similar(self, item_id: str, **options: Any) -> Listing:
        return self._ask(SimilarRequest, item_id=item_id, **options)

    def trending(self, **options: Any) -> Listing:
        """What is rising with everyone."""
        return self._ask(TrendingRequest, **options)

    def answer(self, queries: Sequence[Query]) -> list[Listing]:
        """Many lists at once, which is several times faster. A query's events follow its user's."""
        with self._lock:
            if self.keeper:
                try:
                    queries = self._with_live_state(self.keeper, queries)
                except StoreLost:
                    self.served = self._load(self.served.removals)
                    queries = self._with_live_state(self.keeper, queries)
            answers = self.served.engine.answer(queries)
        return list(map(_listing, answers))

    def close(self) -> None:
        if self.keeper:
            self.keeper.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _load(self, known: Removals) -> LiveModel:
        if self.keeper is None:
            return LiveModel(self._opened, None)
        self.keeper.wait_until_mended(known, self._opened.manifest.absorbed)
        return LiveModel(self._opened, self.keeper.store)

    def _with_live_state(self, keeper: Keeper, queries: Sequence[Query]) -> list[Query]:
        store = keeper.store
        people = [self.served.lookup(query.user_id) for query in queries]
        snapshot = store.snapshot(Reads(people, self.served.position))
        self.served.catch_up(store, snapshot.page)
        self.served.counts.catch_up(store.signals)
        if self.served.counts.outdated:
            raise StoreLost
        filled = list(map(copy, queries))
        for query, given, state in zip(filled, queries, snapshot.people, strict=True):
            self.served.fill(query, state)
            if state and given.events:
                query.events = [*state.events, *given.events]
        return filled

    def _ask(
        self,
        schema: type[RecommendRequest | NextRequest | SimilarRequest | TrendingRequest],
        **fields: Any,
    ) -> Listing:
        unavailable = {"session_id", "event_id", "paginate", "cursor"}
        if schema is NextRequest:
            unavailable.add("item_id")
        if named := sorted(unavailable.intersection(fields)):
            raise RequestError(named[0], "needs the service: see `genet serve`")
        try:
            return self.answer([schema(**fields).query()])[0]
        except ValidationError as error:
            raise refusals(error)[0] from None


def _listing(answer: Listing | RequestError) -> Listing:
    if isinstance(answer, RequestError):
        raise answer
    return answer
