"""The routes that change live state. Each answers only after the store has."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import islice
from typing import Any

from genet_core.errors import RequestError
from genet_service.runtime.batching import Batcher
from genet_service.runtime.recording import arrivals, record
from genet_service.runtime.worker import FOLLOW_STORE, Worker
from genet_service.schemas import EventsRequest, ItemRow, ItemsRequest, UserRow, UsersRequest
from genet_service.store import PostedItem, Profile, Store
from genet_service.store.model import Arrival
from genet_service.telemetry import clicks

BATCH = 64
FEW_EVENTS = 16
ITEMS_A_STEP = 100  # a list must apply all stored changes first, so store few at a time
SETTLE = 2.5 * FOLLOW_STORE

Reply = dict[str, int]


class Writes:
    def __init__(self, worker: Worker) -> None:
        self._worker = worker
        self._few: Batcher[list[Arrival], list[bool]] = Batcher(self._record_together, BATCH)

    async def events(self, body: EventsRequest) -> Reply:
        worker, events = self._worker, arrivals(body.events)
        if len(events) <= FEW_EVENTS:
            stored = await self._few.submit(events)
        else:
            stored, _ = await record(worker, worker.served, worker.bulk, events)
        for row, counts in zip(body.events, stored, strict=True):
            if counts and row.recommendation_id:
                clicks.count_click(row.recommendation_id, worker.published)
        return {"accepted": sum(stored), "duplicates": len(stored) - sum(stored)}

    async def items(self, body: ItemsRequest) -> Reply:
        worker = self._worker
        served = await worker.current()
        _check("items", body.items, served.engine.catalogue.check)
        items = [(row.item_id, PostedItem(row.attributes or {}, row.hidden)) for row in body.items]
        for start in range(0, len(items), ITEMS_A_STEP):
            await worker.bulk.run(worker.store.put_items, items[start : start + ITEMS_A_STEP])
            await worker.current()
        if any(row.hidden for row in body.items):
            await _settle()
        return {"accepted": len(items), "duplicates": 0}

    async def users(self, body: UsersRequest) -> Reply:
        worker = self._worker
        people = worker.served.engine.users
        _check("users", body.users, people.check)
        trained = {
            r.user_id: people.friends(r.user_id) for r in body.users if r.friends is not None
        }
        await worker.bulk.run(_put_users, worker.store, body.users, trained)
        return {"accepted": len(body.users), "duplicates": 0}

    async def erase(self, user_id: str) -> None:
        await self._worker.bulk.run(self._worker.store.erase, user_id)
        await _settle()

    async def _record_together(self, writes: list[list[Arrival]]) -> list[list[bool]]:
        worker, events = self._worker, [event for write in writes for event in write]
        stored = iter((await record(worker, worker.served, worker.writes, events))[0])
        return [list(islice(stored, len(write))) for write in writes]


async def _settle() -> None:
    """Let idle workers see a removal, so that it holds even if the store fails right after."""
    await asyncio.sleep(SETTLE)


def _check(
    field: str, rows: Sequence[ItemRow | UserRow], check: Callable[[Mapping[str, Any]], object]
) -> None:
    for position, row in enumerate(rows):
        try:
            check(row.attributes or {})
        except RequestError as error:
            raise RequestError(f"{field}.{position}.{error.field}", error.message) from None


def _put_users(store: Store, rows: Sequence[UserRow], trained: Mapping[str, list[str]]) -> None:
    circles = {row.user_id: row.friends for row in rows if row.friends is not None}
    stored = zip(circles, store.profiles(list(circles)), strict=True)
    profiles = _befriend({id_: [*trained[id_], *user.friends] for id_, user in stored}, circles)
    for row in rows:
        profiles[row.user_id].attributes |= row.attributes or {}
    store.put_users(profiles)


def _befriend(
    former: Mapping[str, Sequence[str]], circles: Mapping[str, Sequence[str]]
) -> dict[str, Profile]:
    """Replace circles, on both sides of each friendship. Being named beats being left out."""
    profiles: dict[str, Profile] = defaultdict(Profile)
    for holds, ties in ((False, former), (True, circles)):
        for user_id, friends in ties.items():
            for friend in set(friends) - {user_id}:
                profiles[user_id].friends[friend] = profiles[friend].friends[user_id] = holds
    return profiles
