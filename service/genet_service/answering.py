"""A batch of lists: one round trip to the store, then one call to the engine."""

from collections.abc import Sequence
from dataclasses import dataclass
from time import perf_counter
from typing import Any, NamedTuple

from genet_core.query import Listing, Query
from genet_service import clicks, metrics
from genet_service.batching import Batcher
from genet_service.recording import record
from genet_service.served import Served
from genet_service.store import StoreUnavailable, layout
from genet_service.store.backend import Op
from genet_service.store.model import Arrival
from genet_service.worker import Worker

BATCH = 64
LIGHT_K = 100
LIGHT_IDS = 500
HEAVY_WAITING = 128


@dataclass(slots=True)
class Job:
    """A list to make, after recording `event`. `session_length` is filled in on the way."""

    query: Query
    session_id: str | None = None
    event: Arrival | None = None
    heavy: bool = False
    session_length: int = 0


class Answer(NamedTuple):
    listing: Listing
    version: str
    degraded: bool


class Answerer:
    """Heavy jobs run one at a time, taking turns with whole batches of light ones.

    Jobs that record an event batch apart from the rest: when the store fails they get an error,
    while the rest are answered from the model alone.
    """

    def __init__(self, worker: Worker) -> None:
        self._worker = worker
        capacity = worker.settings.max_pending
        self._reading: Batcher[Job, Answer | None] = Batcher(self._read, BATCH, capacity)
        self._recording: Batcher[Job, Answer | None] = Batcher(self._record, BATCH, capacity)
        self._heavy: Batcher[Job, Answer | None] = Batcher(self._read, 1, HEAVY_WAITING)

    async def answer(self, job: Job) -> Answer:
        job.heavy = _is_heavy(job.query)
        answer = None
        if job.event is not None:
            answer = await self._recording.submit(job)
        elif not job.heavy:
            answer = await self._reading.submit(job)
        if answer is None:
            job.heavy, job.event = True, None
            answer = await self._heavy.submit(job)
        assert answer is not None
        return answer

    async def _read(self, jobs: list[Job]) -> Sequence[Answer | Exception | None]:
        worker, served = self._worker, self._worker.served
        try:
            results = await worker.reads.run(worker.store.execute, _reads(served, jobs))
            await worker.catch_up(served, results.pop())
        except StoreUnavailable:
            return self._score(served, jobs, degraded=True)
        ready = _fill(served, jobs, results)
        return self._score_ready(served, jobs, [job.heavy or light for job, light in ready])

    async def _record(self, jobs: list[Job]) -> Sequence[Answer | Exception | None]:
        worker, served = self._worker, self._worker.served
        events = [job.event for job in jobs if job.event]
        _, results = await record(worker, served, worker.writes, events, _reads(served, jobs))
        await worker.catch_up(served, results.pop())
        ready = _fill(served, jobs, results)
        return self._score_ready(served, jobs, [light and not job.heavy for job, light in ready])

    def _score_ready(
        self, served: Served, jobs: list[Job], ready: list[bool]
    ) -> list[Answer | Exception | None]:
        """None for each job that has to wait its turn among the heavy ones."""
        chosen = [job for job, now in zip(jobs, ready, strict=True) if now]
        answers = iter(self._score(served, chosen, degraded=False))
        return [next(answers) if now else None for now in ready]

    def _score(self, served: Served, jobs: list[Job], degraded: bool) -> list[Answer | Exception]:
        started, version = perf_counter(), served.manifest.version
        listings = _listings(served, [job.query for job in jobs])
        metrics.series(metrics.STAGE_SECONDS, "score").observe(perf_counter() - started)
        made = [pair for pair in zip(jobs, listings, strict=True) if isinstance(pair[1], Listing)]
        self._note(served, made, degraded)
        return [Answer(it, version, degraded) if isinstance(it, Listing) else it for it in listings]

    def _note(self, served: Served, made: list[tuple[Job, Any]], degraded: bool) -> None:
        """Count the lists, and keep the GRU states that moved on."""
        kinds = [(job.query.route, listing.source) for job, listing in made]
        clicks.count_lists(kinds, served.manifest.version)
        for job, listing in made:
            if listing.memo and (job.query.user_id or job.session_id) and not degraded:
                owner = layout.owner_of(job.query.user_id, job.session_id)
                self._worker.remember(owner, listing.memo)


def _is_heavy(query: Query) -> bool:
    ids = len(query.events) + len(query.exclude) + len(query.candidates or ())
    return query.k > LIGHT_K or ids + len(query.friends or ()) >= LIGHT_IDS


def _reads(served: Served, jobs: list[Job]) -> list[Op]:
    """Light jobs read just enough of a history to find out that it is long."""
    ops = []
    for job in jobs:
        limit = layout.HISTORY_CAP if job.heavy else LIGHT_IDS
        ops += served.reads(job.query.user_id, job.session_id, limit)
    return [*ops, served.read_changes()]


def _fill(served: Served, jobs: list[Job], results: list[Any]) -> list[tuple[Job, bool]]:
    """Each job with its state, and whether it is still light."""
    remaining = iter(results)
    for job in jobs:
        job.session_length = served.fill(job.query, job.session_id, remaining)
    return [(job, not _is_heavy(job.query)) for job in jobs]


def _listings(served: Served, queries: list[Query]) -> Sequence[Listing | Exception]:
    """Should the engine fail outright, it fails only for the query that caused it."""
    try:
        return served.engine.answer(queries) if queries else []
    except Exception as error:
        if len(queries) == 1:
            return [error]
        return [_listings(served, [query])[0] for query in queries]
