"""One worker's life: loading versions, and the loops that follow the store and the models."""

import asyncio
import gc
import logging
import multiprocessing
import signal
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from genet_core.errors import GenetError, ModelError
from genet_core.registry.versions import Versions
from genet_service.archive.keeper import Keeper
from genet_service.errors import Unavailable
from genet_service.runtime.live_model import LiveModel
from genet_service.runtime.live_state import LiveState
from genet_service.settings import Settings
from genet_service.store.model import Removals, StoreUnavailable
from genet_service.telemetry import metrics

FOLLOW_STORE, FOLLOW_VERSION = 0.1, 0.5  # seconds between looks at the store and at the models
CHECK_STORE = 2.0  # seconds between checks of every bucket, while the store answers
RETRY_REFUSED = 10.0  # seconds before a version that failed to load is tried again

log = logging.getLogger(__name__)


class Worker:
    """`published` are the versions that the folder held when the served one was loaded."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.versions = Versions(settings.models)
        self._keeper = Keeper(self.versions, settings.redis, settings.redis_prefix)
        self.state = LiveState(self._keeper.store, self._keeper.journal, settings)
        self.store_up = True
        self.published: frozenset[str] = frozenset()
        self._refused: tuple[str | None, float] = (None, 0.0)
        self._loaded_under: str | None = None  # the keeper's `recovery` when the model loaded
        self._checked_at, self._complaint = 0.0, ""
        self._loops: list[asyncio.Task[None]] = []

    async def start(self) -> None:
        """Load before taking connections, so that a restarted worker fails no request."""
        try:
            await self._load_any()
        except StoreUnavailable as error:
            log.warning("not ready until the store answers: %s", error)
        self._loops = [
            asyncio.create_task(_repeat(FOLLOW_STORE, self._follow_store)),
            asyncio.create_task(_repeat(FOLLOW_STORE, self._save_gru_states)),
            asyncio.create_task(_repeat(FOLLOW_STORE, self._share_counts)),
            asyncio.create_task(_repeat(FOLLOW_VERSION, self._save_counts)),
            asyncio.create_task(_repeat(FOLLOW_STORE, self._check_store)),
            asyncio.create_task(_repeat(FOLLOW_VERSION, self._follow_version)),
            asyncio.create_task(_repeat(FOLLOW_VERSION, _leave_if_orphaned)),
        ]

    async def stop(self) -> None:
        for loop in self._loops:
            loop.cancel()
        await asyncio.gather(*self._loops, return_exceptions=True)
        await self._share_counts()
        self.state.close()

    async def _follow_store(self) -> None:
        """Also when idle, so that hidden items and erasures are known before the store fails."""
        try:
            if self.state.ready:
                await self.state.follow()
        except StoreUnavailable as error:
            if self.store_up:
                log.warning("lists are degraded: %s", error)
            self.store_up = False
        else:
            if not self.store_up:
                log.info("the store answers again")
            self.store_up = True
        metrics.STORE_UP.set(self.store_up and self.state.ready)

    async def _check_store(self) -> None:
        """Mend a store that has lost something, and say once why that cannot be done."""
        due = not self.store_up or time.monotonic() > self._checked_at + CHECK_STORE
        if not (due and self.state.ready):
            return
        self._checked_at, complaint = time.monotonic(), ""
        try:
            await asyncio.to_thread(self._mend)
        except (GenetError, OSError) as error:
            if (complaint := str(error)) != self._complaint:
                log.error("cannot use the live state: %s", error)
            await asyncio.sleep(FOLLOW_VERSION)
        self._complaint = complaint

    def _mend(self) -> None:
        self._keeper.mend(self._removals())
        self._keeper.claim()

    def _removals(self) -> Removals | None:
        return self.state.model.removals if self.state.ready else None

    async def _save_gru_states(self) -> None:
        with suppress(StoreUnavailable):
            await self.state.save_gru_states()

    async def _share_counts(self) -> None:
        with suppress(StoreUnavailable, Unavailable):
            await self.state.share_counts()

    async def _save_counts(self) -> None:
        with suppress(StoreUnavailable, Unavailable):
            await self.state.save_counts()

    async def _follow_version(self) -> None:
        with suppress(StoreUnavailable, ModelError):
            if not self.state.ready:
                await self._load_any()
                return
            serving = self.state.model.manifest
            metrics.MODEL_AGE.set(time.time() - serving.created.timestamp())
            version = await self._wanted()
            if version not in (None, serving.version) and not self._just_refused(version):
                await self._swap(version)
            elif self._is_outdated() and not self._just_refused(serving.version):
                await self._swap(serving.version)

    def _is_outdated(self) -> bool:
        """After a loss or a long outage, the model may differ from other workers' for good."""
        return self._loaded_under != self._keeper.recovery or self.state.model.counts.outdated

    async def _swap(self, version: str | None) -> None:
        await self._load(version)
        await asyncio.sleep(FOLLOW_STORE)  # The old version's last batches end meanwhile.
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
            model, recovery = await asyncio.to_thread(self._open, version)
        except StoreUnavailable:
            raise
        except Exception as error:
            self._refuse(version, error)
            raise ModelError(f"cannot serve version {version}: {error}") from error
        previous = self.state.model.manifest.version if self.state.ready else None
        await self.state.switch_to(model)
        if previous and recovery != self._loaded_under:
            metrics.RECOVERIES.inc()
        self._loaded_under = recovery
        if previous:
            metrics.MODEL_WORKERS.labels(previous).set(0)
        metrics.MODEL_WORKERS.labels(model.manifest.version).set(1)
        metrics.STORE_UP.set(1)
        log.info("serving version %s", model.manifest.version)

    def _open(self, version: str | None) -> tuple[LiveModel, str | None]:
        keeper = self._keeper
        keeper.store.backlog()  # If the store is down, this fails before the costly part.
        opened = self.versions.open(version)
        keeper.mend(self._removals(), opened.manifest.absorbed)
        recovery, model = keeper.recovery, LiveModel(opened, keeper.store)
        model.engine.warm_up()
        self.published = frozenset(self.versions.ids())
        return model, recovery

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
