"""A batch of lists: one round trip to the store, then one call to the engine."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from time import perf_counter
from typing import Any, NamedTuple

import orjson

from genet_core.query import Listing, Query
from genet_service.runtime.batching import Batcher
from genet_service.runtime.live_model import LiveModel
from genet_service.runtime.live_state import LiveState
from genet_service.store.model import HISTORY_CAP, Arrival, Lookup, PersonState, StoreUnavailable
from genet_service.telemetry import clicks, metrics

BATCH = 64
# A job is light, and shares a batch, unless it is past one of these.
LIGHT_K, LIGHT_K_WITH_EXTRAS = 100, 20  # The extras are reasons and diversity.
LIGHT_IDS = 500  # events, friends, candidates and excluded items together
LIGHT_RULE_BYTES = 4000  # of the filter and the attributes, as JSON
NOTICEABLE = 0.01  # After a heavy job that took longer, in seconds, light ones get as much time.


@dataclass(slots=True)
class Job:
    """A list to make, after recording `event`. `session_length` is filled in on the way."""

    query: Query
    session_id: str | None = None
    event: Arrival | None = None
    alone: bool = False
    session_length: int = 0


class Answer(NamedTuple):
    listing: Listing
    version: str
    degraded: bool


class Scheduler:
    """Heavy jobs run one at a time, taking turns with whole batches of light ones.

    Jobs that record an event batch apart from the rest: when the store fails they get an error,
    while the rest are answered from the model alone.
    """

    def __init__(self, state: LiveState) -> None:
        self._state = state
        self._reading: Batcher[Job, Answer | None] = Batcher(self._read, BATCH)
        self._recording: Batcher[Job, Answer | None] = Batcher(self._record, BATCH)
        self._heavy: Batcher[Job, Answer | None] = Batcher(self._read_alone, 1)
        self._light_answered = self._heavy_began = self._heavy_may_begin = 0.0

    async def answer(self, job: Job) -> Answer:
        """A batch gives None for a job that turns out to be heavy once its history is read."""
        answer = None
        if job.event is not None:
            answer = await self._recording.submit(job)
        elif not _is_heavy(job.query):
            answer = await self._reading.submit(job)
        if answer is not None:
            self._light_answered = perf_counter()
        while answer is None:
            job.alone = True
            answer = await self._heavy.submit(job)
        return answer

    async def _read(self, jobs: list[Job]) -> Sequence[Answer | Exception | None]:
        model = self._state.model
        try:
            states = await self._state.read(model, _lookups(model, jobs))
        except StoreUnavailable:
            return self._score(model, jobs, degraded=True)
        return self._fill_and_score(model, jobs, states)

    async def _read_alone(self, jobs: list[Job]) -> Sequence[Answer | Exception | None]:
        """After a long job, light ones that are coming in get the worker for just as long."""
        owed = self._heavy_may_begin - perf_counter()
        if owed > 0 and self._light_answered > self._heavy_began:
            await asyncio.sleep(owed)
        self._heavy_began = perf_counter()
        answers = await self._read(jobs)
        if (took := perf_counter() - self._heavy_began) > NOTICEABLE:
            self._heavy_may_begin = perf_counter() + took
        return answers

    async def _record(self, jobs: list[Job]) -> Sequence[Answer | Exception | None]:
        model, events = self._state.model, [job.event for job in jobs if job.event]
        states = await self._state.record_and_read(model, events, _lookups(model, jobs))
        return self._fill_and_score(model, jobs, states)

    def _fill_and_score(
        self, model: LiveModel, jobs: list[Job], states: Sequence[PersonState | None]
    ) -> list[Answer | Exception | None]:
        for job, state in zip(jobs, states, strict=True):
            model.fill(job.query, state)
            job.session_length = state.session_length if state else 0
        ready = [job.alone or not _is_heavy(job.query) for job in jobs]
        answers = iter(self._score(model, list(compress(jobs, ready)), degraded=False))
        return [next(answers) if now else None for now in ready]

    def _score(self, model: LiveModel, jobs: list[Job], degraded: bool) -> list[Answer | Exception]:
        started, version = perf_counter(), model.manifest.version
        self._state.preview(model)
        listings = _listings(model, [job.query for job in jobs])
        metrics.series(metrics.STAGE_SECONDS, "score").observe(perf_counter() - started)
        made = [pair for pair in zip(jobs, listings, strict=True) if isinstance(pair[1], Listing)]
        self._note(model, made, degraded)
        return [Answer(it, version, degraded) if isinstance(it, Listing) else it for it in listings]

    def _note(self, model: LiveModel, made: list[tuple[Job, Any]], degraded: bool) -> None:
        """Count the lists, and keep the GRU states that moved on."""
        kinds = [(job.query.route, listing.source) for job, listing in made]
        clicks.count_lists(kinds, model.manifest.version)
        for job, listing in made:
            if listing.gru_state and (job.query.user_id or job.session_id) and not degraded:
                self._state.keep_gru_state(job.query.user_id, job.session_id, listing.gru_state)


def _is_heavy(query: Query) -> bool:
    if query.k > (LIGHT_K_WITH_EXTRAS if query.explain or query.diversity else LIGHT_K):
        return True
    if query.filter or query.attributes:
        rules = orjson.dumps([query.filter, query.attributes])
        if len(rules) > LIGHT_RULE_BYTES:
            return True
    ids = len(query.events) + len(query.exclude) + len(query.candidates or ())
    return ids + len(query.friends or ()) >= LIGHT_IDS


def _lookups(model: LiveModel, jobs: list[Job]) -> list[Lookup]:
    """Light jobs read just enough of a history to find out that it is long."""
    return [
        model.lookup(job.query.user_id, job.session_id, HISTORY_CAP if job.alone else LIGHT_IDS)
        for job in jobs
    ]


def _listings(model: LiveModel, queries: list[Query]) -> Sequence[Listing | Exception]:
    """Should the engine fail outright, it fails only for the query that caused it."""
    try:
        return model.engine.answer(queries) if queries else []
    except Exception as error:
        if len(queries) == 1:
            return [error]
        return [_listings(model, [query])[0] for query in queries]
