"""Recommendations inside your own process, with no server."""

from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from itertools import batched
from pathlib import Path
from threading import Lock
from typing import Any, Self

import polars as pl
from pydantic import TypeAdapter, ValidationError

from genet_core.errors import RequestError
from genet_core.query import Listing, Query
from genet_core.registry.versions import Versions
from genet_core.systems import require_supported_system
from genet_service.archive.keeper import Keeper
from genet_service.archive.opening import open_served
from genet_service.fields import Id
from genet_service.frames import is_frame, plain_fields, plain_id
from genet_service.refusals import refusals
from genet_service.runtime.live_model import LiveModel
from genet_service.schemas import NextRequest, RecommendRequest, SimilarRequest, TrendingRequest
from genet_service.store.model import Reads, Removals, StoreLost

USERS_A_READ = 512  # of the live state
_USER_IDS = TypeAdapter(list[Id])
LISTS = pl.Schema(
    {
        "user_id": pl.String(),
        "rank": pl.Int32(),
        "item_id": pl.String(),
        "score": pl.Float32(),
        "source": pl.String(),
    }
)

type Schema = type[RecommendRequest | NextRequest | SimilarRequest | TrendingRequest]
type Fields = Mapping[str, Any]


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

    def recommend_many(self, user_ids: Iterable[Any], **options: Any) -> pl.DataFrame:
        """`recommend` for each user, as one frame with a row for each listed item."""
        return self._table(RecommendRequest, user_ids, options)

    def next_many(self, user_ids: Iterable[Any], **options: Any) -> pl.DataFrame:
        """`next` for each user, likewise."""
        return self._table(NextRequest, user_ids, options)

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

    def _ask(self, schema: Schema, **fields: Any) -> Listing:
        return self.answer([_query(schema, fields)])[0]

    def _table(self, schema: Schema, user_ids: Iterable[Any], options: Fields) -> pl.DataFrame:
        if isinstance(user_ids, str) or is_frame(user_ids):
            raise RequestError("user_ids", "expected a list, an array or a column of ids")
        try:
            ids = _USER_IDS.validate_python([plain_id(id_) for id_ in user_ids])
        except ValidationError as error:
            first = refusals(error)[0]
            raise RequestError(f"user_ids.{first.field}", first.message) from None
        query = _query(schema, {**options, "user_id": "anyone"})
        listings = [
            listing
            for batch in batched(ids, USERS_A_READ, strict=False)
            for listing in self.answer([replace(query, user_id=id_) for id_ in batch])
        ]
        return _frame(ids, listings, query)


def _frame(user_ids: Sequence[str], listings: Sequence[Listing], query: Query) -> pl.DataFrame:
    rows = [
        (user_id, rank, *scored, listing.source)
        for user_id, listing in zip(user_ids, listings, strict=True)
        for rank, scored in enumerate(zip(listing.item_ids, listing.scores, strict=True), 1)
    ]
    frame = pl.DataFrame(rows, LISTS, orient="row")
    if query.explain:
        reasons = [each for one in listings for each in one.reasons or ()]
        frame = frame.with_columns(reasons=pl.Series(reasons, dtype=pl.List(pl.String)))
    if query.with_attributes and len(frame):
        found = [each for one in listings for each in one.attributes or ()]
        attributes = pl.DataFrame(found, infer_schema_length=None)
        frame = frame.with_columns(attributes=attributes.to_struct() if attributes.width else None)
    return frame


def _query(schema: Schema, fields: Fields) -> Query:
    unavailable = {"session_id", "event_id", "paginate", "cursor"}
    if schema is NextRequest:
        unavailable.add("item_id")
    if named := sorted(unavailable.intersection(fields)):
        raise RequestError(named[0], "needs the service: see `genet serve`")
    try:
        return schema(**plain_fields(fields)).query()
    except ValidationError as error:
        raise refusals(error)[0] from None


def _listing(answer: Listing | RequestError) -> Listing:
    if isinstance(answer, RequestError):
        raise answer
    return answer
