"""Reads back what the service currently knows of a user, an item or the model."""

import asyncio
import json
from contextlib import suppress
from typing import Any

import numpy as np

from genet_core.inputs.attributes import updated
from genet_core.query import Event, Query
from genet_service.http.problems import Problem
from genet_service.runtime.live_model import Served
from genet_service.runtime.worker import Worker
from genet_service.schemas import HistoryEvent, ItemReply, ModelReply, UserReply
from genet_service.store import StoreUnavailable

SAMPLES = 24
EVALUATION = "evaluation.json"


async def user(worker: Worker, user_id: str, limit: int) -> UserReply:
    served = await worker.current()
    people, live = served.engine.users, Query(user_id=user_id)
    stored = await worker.writes.run(worker.store.execute, served.reads(user_id))
    served.fill(live, None, iter(stored))
    if not people.knows(user_id) and not any(stored[:2]):
        raise Problem(404, "there is no such user, or they were erased")
    history = [(event, False) for event in people.history(user_id)]
    history += [(event, True) for event in live.events]
    kinds = served.model.metadata.user_kinds
    return UserReply(
        user_id=user_id,
        trained=people.knows(user_id),
        attributes=updated(people.attributes(user_id), live.attributes or {}, kinds),
        friends=list(people.friends(user_id) if live.friends is None else live.friends),
        events=len(history),
        history=[_history_event(*entry) for entry in history[-limit:]],
    )


async def item(worker: Worker, item_id: str) -> ItemReply:
    served = await worker.current()
    if (described := served.engine.catalogue.describe(item_id)) is None:
        raise Problem(404, "there is no such item: post it to /items")
    return ItemReply(item_id=item_id, **described)


async def model(worker: Worker) -> ModelReply:
    served = worker.served
    with suppress(StoreUnavailable):
        await worker.catch_up(served, worker.reads)
    facts = served.model.metadata
    evaluation = await asyncio.to_thread(_evaluation, worker)
    return ModelReply(
        version=served.manifest.version,
        created=served.manifest.created,
        settings=facts.settings,
        summary=facts.summary,
        validation=facts.validation,
        repeats=facts.repeats,
        item_kinds=dict(served.engine.catalogue.kinds),
        user_kinds=dict(facts.user_kinds),
        sample_users=_sample_users(served),
        sample_items=served.engine.ask(Query(k=SAMPLES)).item_ids,
        evaluation=evaluation,
    )


def _evaluation(worker: Worker) -> Any:
    """A report that is absent, unreachable or damaged does not hide the rest."""
    with suppress(OSError, ValueError):
        return json.loads(worker.versions.storage.read(EVALUATION) or "null")
    return None


def _history_event(event: Event, live: bool) -> HistoryEvent:
    return HistoryEvent(**event._asdict(), live=live)


def _sample_users(served: Served) -> list[str]:
    users = served.model.user_ids
    rows = np.linspace(0, len(users) - 1, min(SAMPLES, len(users)), dtype=np.int64)
    return [user_id for user_id in users.ids(rows) if user_id not in served.erased]
