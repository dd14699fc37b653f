"""The list routes: from a request's body to a query, and from the answer to a reply."""

import time
from typing import Any

from genet_core.errors import RequestError
from genet_core.inputs.attributes import coerce
from genet_core.query import Listing, Query, Route
from genet_service.fields import MAX_PAGED
from genet_service.handlers.cursors import Cursor
from genet_service.runtime.live_state import LiveState
from genet_service.runtime.scheduler import Answer, Job, Scheduler
from genet_service.schemas import (
    ListOptions,
    NextRequest,
    RecommendRequest,
    SimilarRequest,
    TrendingRequest,
)
from genet_service.store.model import Arrival, StoreUnavailable
from genet_service.telemetry import clicks, metrics

Reply = dict[str, Any]


class Lists:
    def __init__(self, state: LiveState) -> None:
        self._state = state
        self._answer = Scheduler(state).answer

    async def recommend(self, body: RecommendRequest) -> Reply:
        if body.attributes:
            coerce(body.attributes, self._state.model.kinds("user"))
        return await self._list(Job(body.query(), body.session_id), body)

    async def similar(self, body: SimilarRequest) -> Reply:
        return await self._list(Job(body.query()), body)

    async def trending(self, body: TrendingRequest) -> Reply:
        return await self._list(Job(body.query()), body)

    async def next(self, body: NextRequest) -> Reply:
        job = Job(body.query(), body.session_id)
        if body.item_id is not None and body.cursor is None:
            self._check_before_writing(job.query)
            ids = body.user_id, body.session_id, body.item_id
            job.event = Arrival(*ids, time.time(), event_id=body.event_id)
        reply = await self._list(job, body)
        if job.session_length and body.user_id and body.session_id:
            try:
                await self._state.join(body.session_id, body.user_id)
            except StoreUnavailable:
                reply["degraded"] = True
        return reply

    def _check_before_writing(self, query: Query) -> None:
        """A request that is refused records nothing, and only the engine can judge its rules."""
        if query.filter or query.near:
            rules = Query(k=1, candidates=[], filter=query.filter, near=query.near)
            self._state.model.engine.ask(rules)

    async def _list(self, job: Job, body: ListOptions) -> Reply:
        if body.paginate or body.cursor is not None:
            return await self._page(job, Cursor.of(body))
        return _reply(job.query.route, await self._answer(job), body.k)

    async def _page(self, job: Job, cursor: Cursor) -> Reply:
        query, k = job.query, job.query.k
        served = await self._served_before(cursor)
        if len(served) + k > MAX_PAGED:
            raise RequestError("cursor", f"the limit is {MAX_PAGED:,} items paged: use a filter")
        query.exclude = [*query.exclude, *served]
        query.k = k + 1  # One more item shows whether another page follows.
        answer, next_cursor = await self._answer(job), None
        if len(item_ids := answer.listing.item_ids) > k:
            next_cursor = await self._save_page(cursor, item_ids[:k], answer.degraded)
            answer = answer._replace(degraded=answer.degraded or next_cursor is None)
        return _reply(query.route, answer, k) | {"next_cursor": next_cursor}

    async def _served_before(self, cursor: Cursor) -> list[str]:
        return cursor.served(await self._state.pages(cursor.walk)) if cursor.page else []

    async def _save_page(self, cursor: Cursor, item_ids: list[str], degraded: bool) -> str | None:
        """Without the store a first page has no cursor. A later one fails, and can be retried."""
        if degraded and not cursor.page:
            return None
        following, page = cursor.advance(item_ids)
        try:
            await self._state.put_page(cursor.walk, following.page, page)
        except StoreUnavailable:
            if cursor.page:
                raise
            return None
        return str(following)


def _reply(route: Route, answer: Answer, k: int) -> Reply:
    listing, version, degraded = answer
    if degraded:
        metrics.DEGRADED.inc()
    return {
        "items": _items(listing)[:k],
        "source": listing.source,
        "degraded": degraded,
        "model_version": version,
        "recommendation_id": clicks.recommendation_id(route, version),
    }


def _items(listing: Listing) -> list[dict[str, Any]]:
    pairs = zip(listing.item_ids, listing.scores, strict=True)
    items = [{"item_id": item_id, "score": score} for item_id, score in pairs]
    for name, values in (("reasons", listing.reasons), ("attributes", listing.attributes)):
        if values is not None:
            for item, value in zip(items, values, strict=True):
                item[name] = value
    return items
