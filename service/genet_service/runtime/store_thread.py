"""Calls the synchronous store from the event loop, under a deadline that no library can stretch."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from time import perf_counter
from typing import Any, TypeVar

from genet_service.store import Store, StoreUnavailable
from genet_service.store.backend import Op
from genet_service.telemetry import metrics

Result = TypeVar("Result")

GLANCE = 0.002
SLICES = 4
FROZEN_AFTER = 1.0


class Lane:
    """One thread, one call at a time. While a late call is still out, others fail at once.

    They also do when a `scout`, which calls more often, has found the store frozen.
    """

    def __init__(self, name: str, deadline: float, scout: "Lane | None" = None) -> None:
        self._scout = scout
        self._thread = ThreadPoolExecutor(1, thread_name_prefix=name)
        self._deadline = deadline
        self._turn = asyncio.Lock()
        self._call: Future[Any] | None = None
        self._failed_at = self._answered_at = 0.0

    async def run(self, function: Callable[..., Result], *arguments: Any) -> Result:
        return await self._in_turn(partial(self._in_thread, partial(function, *arguments)))

    async def read(self, store: Store, ops: Sequence[Op]) -> list[Any]:
        """Like running `store.execute`, without the thread if the store answers at once."""

        async def call() -> list[Any]:
            results = store.read(ops, GLANCE)
            return await self._in_thread(results) if callable(results) else results

        return await self._in_turn(call)

    def frozen(self) -> bool:
        return self._waits() and self._failed_at > self._answered_at + FROZEN_AFTER

    def close(self) -> None:
        self._thread.shutdown()

    async def _in_turn(self, call: Callable[[], Awaitable[Result]]) -> Result:
        queued = perf_counter()
        async with self._turn:
            try:
                if self._is_hopeless(queued):
                    raise StoreUnavailable("the store has not answered an earlier call")
                result = await call()
            except StoreUnavailable:
                self._failed_at = perf_counter()
                metrics.STORE_ERRORS.inc()
                raise
        self._answered_at = perf_counter()
        metrics.series(metrics.STAGE_SECONDS, "store").observe(self._answered_at - queued)
        return result

    def _is_hopeless(self, queued: float) -> bool:
        frozen = self._scout is not None and self._scout.frozen()
        return frozen or self._waits() or self._failed_at > queued

    def _waits(self) -> bool:
        return self._call is not None and not self._call.done()

    async def _in_thread(self, function: Callable[[], Result]) -> Result:
        """Most calls end within a glance, which is cheaper than a trip through the event loop.

        The deadline then runs in slices, so a stall of this process is not blamed on the store.
        """
        call = self._thread.submit(function)
        self._call = call
        with suppress(TimeoutError):
            return call.result(GLANCE)
        late = asyncio.wrap_future(call)
        late.add_done_callback(asyncio.Future.exception)  # a failure past the deadline is no news
        for _ in range(SLICES):
            await asyncio.wait([late], timeout=self._deadline / SLICES)
            if call.done():
                return call.result()
        raise StoreUnavailable(f"the store did not answer within {self._deadline} s")
