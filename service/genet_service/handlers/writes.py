"""The routes that change live state. Each answers only after the store has."""

import asyncio
import time
from collections.abc import Sequence
from itertools import filterfalse

from genet_core.errors import RequestError
from genet_core.inputs.feedback import Feedback
from genet_service.handlers.kinds import settle_kinds
from genet_service.runtime.worker import FOLLOW_STORE, Worker
from genet_service.schemas import (
    EventRow,
    EventsRequest,
    ItemsRequest,
    UsersRequest,
    seconds,
)
from genet_service.store.model import Arrival, PostedItem
from genet_service.telemetry import clicks

SEEN_WITHIN = 2.5 * FOLLOW_STORE  # seconds in which every idle worker reads the store

Reply = dict[str, int | list[str]]


class Writes:
    def __init__(self, worker: Worker) -> None:
        self._worker, self._state = worker, worker.state

    async def events(self, body: EventsRequest) -> Reply:
        feedback = self._state.model.model.metadata.feedback
        _check_ratings(body.events, feedback.top_rating)
        stored = await self._state.add_events(_arrivals(body.events, feedback))
        for row, counts in zip(body.events, stored, strict=True):
            if counts and row.recommendation_id and _is_click(row, feedback):
                clicks.count_click(row.recommendation_id, self._worker.published)
        reply: Reply = {"accepted": sum(stored), "duplicates": len(stored) - sum(stored)}
        types = {row.event_type for row in body.events if row.event_type}
        if unknown := sorted(filterfalse(feedback.knows, types)):
            reply["unknown_types"] = unknown
        return reply

    async def items(self, body: ItemsRequest) -> Reply:
        await settle_kinds(self._state, "item", body.items)
        await self._state.put_items(
            [(row.item_id, PostedItem(row.attributes or {}, row.hidden)) for row in body.items]
        )
        if any(row.hidden for row in body.items):
            await _let_workers_see()
        return {"accepted": len(body.items), "duplicates": 0}

    async def users(self, body: UsersRequest) -> Reply:
        await settle_kinds(self._state, "user", body.users)
        await self._state.put_users(body.users)
        return {"accepted": len(body.users), "duplicates": 0}

    async def erase(self, user_id: str) -> None:
        await self._state.erase(user_id)
        await _let_workers_see()


async def _let_workers_see() -> None:
    """Let idle workers see a removal, so that it holds even if the store fails right after."""
    await asyncio.sleep(SEEN_WITHIN)


def _arrivals(rows: Sequence[EventRow], feedback: Feedback) -> list[Arrival]:
    now = time.time()
    impressions = set(filter(feedback.is_impression, {row.event_type for row in rows}))
    return [
        Arrival(
            row.user_id,
            row.session_id,
            row.item_id,
            now if row.timestamp is None else seconds(row.timestamp, f"events.{at}.timestamp"),
            row.event_type,
            row.rating,
            row.event_id,
            quantity=row.quantity,
            value=row.value,
            recommendation_id=row.recommendation_id,
            impression=row.event_type in impressions,
        )
        for at, row in enumerate(rows)
    ]


def _is_click(row: EventRow, feedback: Feedback) -> bool:
    against = feedback.weight(row.event_type, row.rating, row.quantity) < 0
    undoing = feedback.undoes(row.event_type, row.quantity)
    return not (against or undoing or feedback.is_impression(row.event_type))


def _check_ratings(rows: Sequence[EventRow], top: float) -> None:
    for position, row in enumerate(rows):
        if row.rating is not None and row.rating > top:
            raise RequestError(
                f"events.{position}.rating",
                f"the scale ends at {top:g}, got {row.rating:g}: send it on that scale, or "
                "set top_rating under [interactions] in genet.toml and train again",
            )
