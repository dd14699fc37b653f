"""One worker's hold on the model and the store, and the loops that keep both current."""

import asyncio
import gc
import logging
import multiprocessing
import signal
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from genet_core.errors import GenetError, ModelError
from genet_core.registry.versions import Versions
from genet_service.http.problems import Problem
from genet_service.runtime.live_model import CHANGES_PER_READ, Served
from genet_service.runtime.store_thread import Lane
from genet_service.settings import Settings
from genet_service.store import StoreUnavailable, layout, open_store
from genet_service.telemetry import metrics

FOLLOW_STORE = 0.1
FOLLOW_VERSION = 0.5
RETRY_REFUSED = 10.0
WRITE_DEADLINE = 6.0
BULK_DEADLINE = 60.0
MEMOS_KEPT = 5_000

log = logging.getLogger(__name__)


class Worker:
    """Reads, small writes and bulk writes each have a lane, so that none waits for another."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.versions = Versions(settings.models)
        self.store = open_store(settings.models, settings.redis, settings.redis_prefix)
        self.reads = Lane("reads", settings.store_timeout)
        self.writes = Lane("writes", max(WRITE_DEADLINE, settings.store_timeout), self.reads)
        self.bulk = Lane("bulk", BULK_DEADLINE, self.reads)
        self.published: frozenset[str] = frozenset()
        self.store_up = True
        self.memos: dict[str, bytes] = {}
        self._served: Served | None = None
        self._refused: tuple[str | None, float] = (None, 0.0)
        self._loops: list[asyncio.Task[None]] = []

    @property
    def served(self) -> Served:
        if self._served is None:
            raise Problem(503, "this worker has not loaded the model and the live state yet")
        return self._served

    async def start(self) -> None:
        """Load before taking connections, so that a restarted worker fails no request."""
        try:
            await self._load_any()
        except StoreUnavailable as error:
            log.warning("not ready until the store answers: %s", error)
        self._loops = [
            asyncio.create_task(_repeat(FOLLOW_STORE, self._follow_store)),
            asyncio.create_task(_repeat(FOLLOW_STORE, self._save_memos)),
            asyncio.create_task(_repeat(FOLLOW_VERSION, self._follow_version)),
            asyncio.create_task(_repeat(FOLLOW_VERSION, _leave_if_orphaned)),
        ]

    async def stop(self) -> None:
        for loop in self._loops:
            loop.cancel()
        await asyncio.gather(*self._loops, return_exceptions=True)
        for lane in (self.reads, self.writes, self.bulk):
            lane.close()
        self.store.close()

    async def catch_up(self, served: Served, lane: Lane, changes: list[Any] | None = None) -> None:
        """Apply every change made so far, starting with a page of them that is already read."""
        if changes is not None:
            served.follow(changes)
        while changes is None or len(changes) == CHANGES_PER_READ:
            await asyncio.sleep(0)  # other requests go between pages
            (changes,) = await lane.run(self.store.execute, [served.read_changes()])
            served.follow(changes or ())
        served.engine.catalogue.refresh()

    async def current(self) -> Served:
        """The served version, with every acknowledged write applied."""
        await self.catch_up(served := self.served, self.writes)
        return served

    def remember(self, owner: str, memo: bytes) -> None:
        """Keep a GRU state to be saved shortly. It is a cache, so a request never waits for it."""
        if len(self.memos) < MEMOS_KEPT:
            self.memos[owner] = memo

    async def _follow_store(self) -> None:
        """Also when idle, so that hidden items and erasures are known before the store fails."""
        try:
            if self._served:
                await self.catch_up(self._served, self.reads)
        except StoreUnavailable as error:
            if self.store_up:
                log.warning("lists are degraded: %s", error)
            self.store_up = False
        else:
            if not self.store_up:
                log.info("the store answers again")
            self.store_up = True
        metrics.STORE_UP.set(self.store_up and self._served is not None)

    async def _save_memos(self) -> None:
        memos, self.memos = self.memos, {}
        if memos:
            erased = self.served.erased
            ops = [
                layout.write_memo(owner, memo)
                for owner, memo in memos.items()
                if owner.removeprefix(layout.USER) not in erased
            ]
            with suppress(StoreUnavailable):
                await self.bulk.run(self.store.execute, ops)

    async def _follow_version(self) -> None:
        with suppress(StoreUnavailable, ModelError):
            if self._served is None:
                await self._load_any()
                return
            serving = self._served.manifest
            metrics.MODEL_AGE.set(time.time() - serving.created.timestamp())
            version = await self._wanted()
            if version not in (None, serving.version) and not self._just_refused(version):
                await self._load(version)
                await asyncio.sleep(FOLLOW_STORE)  # for the last batches of the old version
                gc.collect()

    async def _wanted(self) -> str | None:
        try:
            return await asyncio.to_thread(self.versions.current)
        except (GenetError, OSError) as error:
            if not self._just_refused(None):
                self._refuse(None, error)
            return None

    def _just_refused(self, version: str | None) -> bool:
        refused, at = self._refused
        return version == refused and time.monotonic() < at + RETRY_REFUSED

    async def _load_any(self) -> None:
        """The current version or, if it is bad, the newest whole one that was current before."""
        *others, last = self.versions.current(), *self.versions.earlier()[::-1]
        for version in others:
            with suppress(ModelError):
                return await self._load(version)
        return await self._load(last)

    async def _load(self, version: str | None) -> None:
        try:
            served = await asyncio.to_thread(self._open, version)
        except StoreUnavailable:
            raise
        except Exception as error:
            self._refuse(version, error)
            raise ModelError(f"cannot serve version {version}: {error}") from error
        if self._served:
            await self.catch_up(served, self.writes)
            metrics.MODEL_WORKERS.labels(self._served.manifest.version).set(0)
        self._served = served
        metrics.MODEL_WORKERS.labels(served.manifest.version).set(1)
        metrics.STORE_UP.set(1)
        log.info("serving version %s", served.manifest.version)

    def _open(self, version: str | None) -> Served:
        self.store.backlog()  # fails before the costly part, if the store is down
        served = Served(self.versions.open(version), self.store)
        served.engine.warm_up()
        self.published = frozenset(self.versions.ids())
        return served

    def _refuse(self, version: str | None, error: Exception) -> None:
        self._refused = version, time.monotonic()
        metrics.MODEL_FAILURES.inc()
        foreseen = isinstance(error, GenetError | OSError)
        log.error("refused version %s: %s", version, error, exc_info=not foreseen)


async def _leave_if_orphaned() -> None:
    """A worker whose supervisor was killed must free the port for the next one."""
    if (parent := multiprocessing.parent_process()) and not parent.is_alive():
        signal.raise_signal(signal.SIGTERM)


async def _repeat(seconds: float, step: Callable[[], Awaitable[None]]) -> None:
    while True:
        try:
            await step()
        except Exception:
            log.exception("a background step failed")
        await asyncio.sleep(seconds)
