"""Calls the synchronous store from the event loop, under a deadline that no library can stretch."""

import asyncio
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from time import perf_counter
from typing import Any

from genet_service.store.model import StoreUnavailable
from genet_service.telemetry import metrics

PROMPT = 0.002  # The event loop itself waits this many seconds, within which most calls end.
DEADLINE_STEPS = 4
FROZEN_AFTER = 1.0  # seconds without an answer


class StoreThread:
    """One thread, one call at a time. While a late call is still out, others fail at once.

    They also do when the `watcher`, another thread that calls more often, finds the store frozen.
    """

    def __init__(self, name: str, deadline: float, watcher: StoreThread | None = None) -> None:
        self._watcher = watcher
        self._thread = ThreadPoolExecutor(1, thread_name_prefix=name)
        self._deadline = deadline
        self._turn = asyncio.Lock()
        self._call: Future[Any] | None = None
        self._failed_at = self._answered_at = 0.0

    async def run[*Arguments, Result](
        self, function: Callable[[*Arguments], Result], *arguments: *Arguments
    ) -> Result:
        return await self._in_turn(partial(self._in_thread, partial(function, *arguments)))

    async def attempt[Result](
        self, start: Callable[[float], Result | Callable[[], Result]]
    ) -> Result:
        """Like `run`, for a call that needs no thread if the store answers promptly.

        `start` takes the seconds that it may block, and gives the result or a way to wait for it.
        """

        async def call() -> Result:
            result = start(PROMPT)
            return await self._in_thread(result) if callable(result) else result

        return await self._in_turn(call)

    def frozen(self) -> bool:
        return self._waits() and self._failed_at > self._answered_at + FROZEN_AFTER

    def close(self) -> None:
        self._thread.shutdown()

    async def _in_turn[Result](self, call: Callable[[], Awaitable[Result]]) -> Result:
        queued = perf_counter()
        async with self._turn:
            try:
                if self._must_fail(queued):
                    raise StoreUnavailable("the store has not answered an earlier call")
                result = await call()
            except StoreUnavailable:
                self._failed_at = perf_counter()
                metrics.STORE_ERRORS.inc()
                raise
        self._answered_at = perf_counter()
        metrics.series(metrics.STAGE_SECONDS, "store").observe(self._answered_at - queued)
        return result

    def _must_fail(self, queued: float) -> bool:
        frozen = self._watcher is not None and self._watcher.frozen()
        return frozen or self._waits() or self._failed_at > queued

    def _waits(self) -> bool:
        return self._call is not None and not self._call.done()

    async def _in_thread[Result](self, function: Callable[[], Result]) -> Result:
        """Blocking for a moment is cheaper than a trip through the event loop.

        The deadline then runs in steps, so that a stall of this process uses up only one of them.
        """
        call = self._thread.submit(function)
        self._call = call
        with suppress(TimeoutError):
            return call.result(PROMPT)
        late = asyncio.wrap_future(call)
        late.add_done_callback(asyncio.Future.exception)  # Or a late failure would be logged.
        for _ in range(DEADLINE_STEPS):
            await asyncio.wait([late], timeout=self._deadline / DEADLINE_STEPS)
            if call.done():
                return call.result()
        raise StoreUnavailable(f"the store did not answer within {self._deadline} s")
