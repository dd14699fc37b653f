"""Gathers the requests that are already waiting into one batch. It never waits on a timer."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from time import perf_counter

from genet_service.errors import Unavailable
from genet_service.telemetry import metrics

type Waiting[Job, Result] = tuple[Job, asyncio.Future[Result], float]

# Turns of the event loop between batches: to send the replies, to read the requests that arrived
# meanwhile, and to queue them. Without these, busy clients settle into two half-sized batches.
TURNS = 3
LONGEST_WAIT = 3.0  # seconds in the queue, after which a job is shed


def overloaded() -> Unavailable:
    """Count a request that is shed, and give its error."""
    metrics.SHED.inc()
    return Unavailable("the service is past its capacity: try again shortly")


class Batcher[Job, Result]:
    """Runs one batch at a time. `handle` gives a result or an exception for each job."""

    def __init__(
        self, handle: Callable[[list[Job]], Awaitable[Sequence[Result | Exception]]], size: int
    ) -> None:
        self._handle, self._size = handle, size
        self._waiting: deque[Waiting[Job, Result]] = deque()
        self._draining: asyncio.Task[None] | None = None

    def submit(self, job: Job) -> asyncio.Future[Result]:
        loop = asyncio.get_running_loop()
        future: asyncio.Future[Result] = loop.create_future()
        self._waiting.append((job, future, perf_counter()))
        if self._draining is None:
            self._draining = loop.create_task(self._drain())
        return future

    async def _drain(self) -> None:
        try:
            while self._waiting:
                if batch := self._next_batch():
                    await self._run(batch)
                for _ in range(TURNS if self._waiting else 0):
                    await asyncio.sleep(0)
        finally:
            self._draining = None

    def _next_batch(self) -> list[Waiting[Job, Result]]:
        waiting, overdue = self._waiting, perf_counter() - LONGEST_WAIT
        while waiting and waiting[0][2] < overdue:
            _settle(waiting.popleft()[1], overloaded())
        return [waiting.popleft() for _ in range(min(self._size, len(waiting)))]

    async def _run(self, batch: list[Waiting[Job, Result]]) -> None:
        metrics.series(metrics.STAGE_SECONDS, "queue").observe(perf_counter() - batch[0][2])
        try:
            results = await self._handle([job for job, _, _ in batch])
        except Exception as error:
            results = [error] * len(batch)
        for (_, future, _), result in zip(batch, results, strict=True):
            _settle(future, result)


def _settle[Result](future: asyncio.Future[Result], result: Result | Exception) -> None:
    if future.cancelled():
        return
    if isinstance(result, Exception):
        future.set_exception(result)
    else:
        future.set_result(result)
