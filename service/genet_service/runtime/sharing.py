"""Passes this worker's events on to everyone's counts, and brings theirs to this worker."""

import asyncio
import secrets
import time
from collections.abc import Callable

from genet_service.runtime.counting import CountFollower, encoded
from genet_service.runtime.live_model import LiveModel
from genet_service.runtime.store_thread import StoreThread
from genet_service.store.signals import RESENT_WITHIN, Record, SignalLog, SignalPage, merged

MOST_WAITING = 5_000  # records; more can only pile up while the log alone is out of reach


class Sharing:
    """`waiting` are the records that the log lacks, which lists count tentatively."""

    def __init__(self, signals: SignalLog, thread: StoreThread, bulk: StoreThread) -> None:
        self._signals, self._thread, self._bulk = signals, thread, bulk
        self.waiting: list[Record] = []
        self._sending: list[tuple[str, Record]] = []
        self._sent = 0  # how many of the waiting records are in those
        self._first_tried = 0.0
        self.turn = asyncio.Lock()

    def add(self, record: Record) -> None:
        if record.rows and len(self.waiting) < MOST_WAITING:
            self.waiting.append(record)

    async def exchange(self, served: Callable[[], LiveModel]) -> None:
        """After a failure the same records are sent under the same names, so none counts twice."""
        async with self.turn:
            if self._sending and time.monotonic() > self._first_tried + RESENT_WITHIN:
                self._sending = []  # The store may have forgotten having them.
            elif not self._sent:
                self._first_tried = time.monotonic()
                self._sending = [(secrets.token_hex(8), one) for one in merged(self.waiting)]
                self._sent = len(self.waiting)
            counts = served().counts
            page = await self._thread.run(self._signals.exchange, counts.position, self._sending)
            if self._sent:
                counts.end_preview()
                del self.waiting[: self._sent]
            self._sending, self._sent = [], 0
            await self.catch_up(counts, page)

    async def catch_up(self, counts: CountFollower, page: SignalPage | None = None) -> None:
        while page is None or counts.follow(page):
            page = await self._thread.run(self._signals.exchange, counts.position)

    async def save_if_due(self, model: LiveModel) -> None:
        counts = model.counts
        if not counts.snapshot_due or counts.outdated:
            return
        counts.restart_interval()
        if await self._bulk.run(self._signals.claim_snapshot):
            position, saved = counts.position, counts.saved()
            content = await asyncio.to_thread(encoded, *saved)
            version = model.manifest.version
            await self._bulk.run(self._signals.put_snapshot, version, position, content)
