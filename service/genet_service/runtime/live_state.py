"""The one way from the event loop to the live state."""

import asyncio
import logging
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Any

from genet_core.inputs.attributes import Kind
from genet_core.inputs.hyperedges import Side
from genet_core.query import Event
from genet_service.archive.journal import Journal
from genet_service.errors import Unavailable
from genet_service.runtime import profiles
from genet_service.runtime.batching import Batcher
from genet_service.runtime.live_model import LiveModel
from genet_service.runtime.sharing import Sharing
from genet_service.runtime.store_thread import StoreThread
from genet_service.schemas import UserRow
from genet_service.settings import Settings
from genet_service.store.model import (
    Arrival,
    ChangePage,
    Lookup,
    PersonState,
    PostedItem,
    Reads,
    Receipt,
    Removals,
    StoreUnavailable,
)
from genet_service.store.store import Store
from genet_service.telemetry import metrics

WRITE_DEADLINE, BULK_DEADLINE = 6.0, 60.0  # seconds
FEW_EVENTS, WRITES_A_BATCH = 16, 64  # Writes of so few events share a round trip.
ITEMS_A_STEP = 100  # A list must first apply all stored changes, so they are stored in small steps.
GRU_STATES_KEPT = 5_000  # waiting to be saved

log = logging.getLogger(__name__)


class LiveState:
    """The store, and the served model with the store's changes applied.

    Any call may raise StoreUnavailable. Reads for lists, small writes, bulk writes and live counts
    each have a thread, so that none waits for another.
    """

    def __init__(self, store: Store, journal: Journal, settings: Settings) -> None:
        self._store, self._journal, self._session_ttl = store, journal, settings.session_ttl
        timeout = settings.store_timeout
        self._reads = StoreThread("reads", timeout)
        self._writes = StoreThread("writes", max(WRITE_DEADLINE, timeout), self._reads)
        self._bulk = StoreThread("bulk", BULK_DEADLINE, self._reads)
        self._counts = StoreThread("counts", WRITE_DEADLINE, self._reads)
        self._sharing = Sharing(store.signals, self._counts, self._bulk)
        self._small_writes = Batcher(self._add_together, WRITES_A_BATCH)
        self._gru_states: dict[tuple[str | None, str | None], bytes] = {}
        self._model: LiveModel | None = None

    @property
    def ready(self) -> bool:
        return self._model is not None

    @property
    def model(self) -> LiveModel:
        """The served version. It may be another after any `await`."""
        if self._model is None:
            raise Unavailable("this worker has not loaded the model and the live state yet")
        return self._model

    async def switch_to(self, model: LiveModel) -> None:
        """Serve a version, once it has the changes that were made while it loaded."""
        async with self._sharing.turn:
            if self.ready:
                await self._sharing.catch_up(model.counts)
                await self._catch_up(model, self._writes)
            self._model = model

    async def share_counts(self) -> None:
        await self._sharing.exchange(lambda: self.model)

    async def save_counts(self) -> None:
        await self._sharing.save_if_due(self.model)

    async def follow(self) -> None:
        """Apply the latest changes, waiting no longer than a list would."""
        await self._catch_up(self.model, self._reads)

    async def current(self) -> LiveModel:
        """The served version, with every acknowledged write applied."""
        await self._catch_up(model := self.model, self._writes)
        return model

    async def read(
        self, model: LiveModel, people: Sequence[Lookup]
    ) -> Sequence[PersonState | None]:
        """The state of a batch of people, and the model brought up to date, in one round trip."""
        reads = Reads(people, model.position)
        snapshot = await self._reads.attempt(partial(self._store.try_snapshot, reads))
        await self._catch_up(model, self._reads, snapshot.page)
        return snapshot.people

    def preview(self, model: LiveModel) -> None:
        """Have the model count this worker's newest events, which are not yet shared."""
        if self._sharing.waiting and model is self._model:
            model.counts.preview(self._sharing.waiting)

    async def record_and_read(
        self, model: LiveModel, events: Sequence[Arrival], people: Sequence[Lookup]
    ) -> Sequence[PersonState | None]:
        """Like `read`, after storing events in the same round trip."""
        reads = Reads(people, model.position)
        receipts, snapshot = await self._writes.run(
            self._store.record_and_read, events, self._session_ttl, reads
        )
        await self._note_stored(model, self._writes, events, receipts)
        await self._catch_up(model, self._writes, snapshot.page)
        return snapshot.people

    async def user(self, model: LiveModel, user_id: str) -> PersonState | None:
        """One user's whole state, with more patience than a list has."""
        reads = Reads([model.lookup(user_id)], model.position)
        (state,) = (await self._writes.run(self._store.snapshot, reads)).people
        return state

    async def impressions(self, user_id: str) -> list[Event]:
        return await self._writes.run(self._store.impressions, user_id)

    async def add_events(self, events: list[Arrival]) -> list[bool]:
        """Gives whether each was stored, and was no duplicate."""
        if len(events) <= FEW_EVENTS:
            return await self._small_writes.submit(events)
        stored = await self._add(self._bulk, events)
        with suppress(StoreUnavailable):
            await self.share_counts()
        return stored

    async def join(self, session_id: str, user_id: str) -> None:
        await self._writes.run(self._store.join, {session_id: user_id})

    async def settle(self, side: Side, kinds: Mapping[str, Kind]) -> bool:
        """Give attributes these kinds, unless they have one. False if that passes the limit."""
        return await self._writes.run(self._store.settle, side, kinds)

    async def put_items(self, items: Sequence[tuple[str, PostedItem]]) -> None:
        """A feed may say of every item that it is not hidden, which is seldom news."""
        before, news = self.model.removals.flags, Removals()
        for start in range(0, len(items), ITEMS_A_STEP):
            step = items[start : start + ITEMS_A_STEP]
            shown = {id_ for id_, _ in step if id_ not in before or not before[id_].hidden}
            flags = await self._bulk.run(self._store.put_items, step)
            news.flags |= {id_: f for id_, f in flags.items() if f.hidden or id_ not in shown}
            await self.current()
        await self._journalise(news)

    async def put_users(self, rows: Sequence[UserRow]) -> None:
        friends = self.model.engine.users.friends
        trained = {row.user_id: friends(row.user_id) for row in rows if row.friends is not None}
        await self._bulk.run(profiles.put, self._store, rows, trained)

    async def erase(self, user_id: str) -> None:
        through = await self._bulk.run(self._store.erase, user_id)
        await self._journalise(Removals(erased={user_id: through}))

    async def pages(self, walk: str) -> dict[str, Any]:
        return await self._writes.run(self._store.pages, walk)

    async def put_page(self, walk: str, name: str, page: Any) -> None:
        await self._writes.run(self._store.put_page, walk, name, page)

    async def backlog(self) -> int:
        return await self._reads.run(self._store.backlog)

    def keep_gru_state(self, user_id: str | None, session_id: str | None, state: bytes) -> None:
        """Have it saved shortly. It is only a cache, so no request waits for that."""
        if len(self._gru_states) < GRU_STATES_KEPT:
            self._gru_states[user_id, session_id if user_id is None else None] = state

    async def save_gru_states(self) -> None:
        states, self._gru_states = self._gru_states, {}
        if kept := {ids: one for ids, one in states.items() if ids[0] not in self.model.erased}:
            await self._bulk.run(self._store.put_gru_states, kept)

    def close(self) -> None:
        for thread in (self._reads, self._writes, self._bulk, self._counts):
            thread.close()
        self._store.close()

    async def _journalise(self, removals: Removals) -> None:
        """Where the folder cannot be written, the workers' memory stands in until the archiving."""
        try:
            if removals:
                await asyncio.to_thread(self._journal.add, removals)
        except OSError as error:
            log.warning("cannot keep a hidden flag or an erasure in the models folder: %s", error)

    async def _catch_up(
        self, model: LiveModel, thread: StoreThread, page: ChangePage | None = None
    ) -> None:
        while page is None or model.follow(page):
            await asyncio.sleep(0)  # Other requests get a turn between pages.
            page = await thread.run(self._store.changes, model.position)

    async def _add_together(self, writes: list[list[Arrival]]) -> list[list[bool]]:
        stored = iter(await self._add(self._writes, [one for write in writes for one in write]))
        return [list(islice(stored, len(write))) for write in writes]

    async def _add(self, thread: StoreThread, events: Sequence[Arrival]) -> list[bool]:
        model = self.model
        receipts = await thread.run(self._store.record, events, self._session_ttl)
        await self._note_stored(model, thread, events, receipts)
        return [receipt is not None for receipt in receipts]

    async def _note_stored(
        self,
        model: LiveModel,
        thread: StoreThread,
        events: Sequence[Arrival],
        receipts: Sequence[Receipt | None],
    ) -> None:
        """Count the events, and pass the first ones of new items on to every worker."""
        metrics.EVENTS.inc(len(receipts) - receipts.count(None))
        record, firsts = model.to_count(events, receipts)
        self._sharing.add(record)
        if firsts:
            await thread.run(self._store.put_first_events, firsts)
