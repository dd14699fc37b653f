"""Gathers the requests that are already waiting into one batch. It never waits on a timer."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from time import perf_counter
from typing import Generic, TypeVar

from genet_service import metrics
from genet_service.problems import Problem

Job = TypeVar("Job")
Result = TypeVar("Result")

# Turns of the event loop between batches: to send the replies, to read the requests that arrived
# meanwhile, and to queue them. Without these, busy clients settle into two half-sized batches.
TURNS = 3


def overloaded() -> Problem:
    """Count a request that is shed, and give its reply."""
    metrics.SHED.inc()
    return Problem(503, "the service is past its capacity: try again shortly")


class Batcher(Generic[Job, Result]):
    """Runs one batch at a time. `handle` gives a result or an exception for each job."""

    def __init__(
        self,
        handle: Callable[[list[Job]], Awaitable[Sequence[Result | Exception]]],
        size: int,
        capacity: int,
    ) -> None:
        self._handle, self._size, self._capacity = handle, size, capacity
        self._waiting: deque[tuple[Job, asyncio.Future[Result], float]] = deque()
        self._draining: asyncio.Task[None] | None = None

    def submit(self, job: Job) -> asyncio.Future[Result]:
        if len(self._waiting) >= self._capacity:
            raise overloaded()
        loop = asyncio.get_running_loop()
        future: asyncio.Future[Result] = loop.create_future()
        self._waiting.append((job, future, perf_counter()))
        if self._draining is None:
            self._draining = loop.create_task(self._drain())
        return future

    async def _drain(self) -> None:
        try:
            while self._waiting:
                await self._run_batch()
                for _ in range(TURNS if self._waiting else 0):
                    await asyncio.sleep(0)
        finally:
            self._draining = None

    async def _run_batch(self) -> None:
        batch = [self._waiting.popleft() for _ in range(min(self._size, len(self._waiting)))]
        metrics.series(metrics.STAGE_SECONDS, "queue").observe(perf_counter() - batch[0][2])
        try:
            results = await self._handle([job for job, _, _ in batch])
        except Exception as error:
            results = [error] * len(batch)
        for (_, future, _), result in zip(batch, results, strict=True):
            if future.done():
                continue
            if isinstance(result, Exception):
                future.set_exception(result)
            else:
                future.set_result(result)
