"""Reads back what the service currently knows of a user, an item or the model."""

import asyncio
import json
from contextlib import suppress
from typing import Any

import numpy as np

from genet_core.inputs.attributes import shown, updated
from genet_core.query import Event, Query
from genet_core.registry.versions import Versions
from genet_service.errors import NotFound
from genet_service.runtime.live_model import LiveModel
from genet_service.runtime.live_state import LiveState
from genet_service.schemas import HistoryEvent, Impression, ItemReply, ModelReply, UserReply
from genet_service.store.model import StoreUnavailable

SAMPLES = 24  # ids of users, and of items, that the console offers
EVALUATION = "evaluation.json"


async def user(state: LiveState, user_id: str, limit: int) -> UserReply:
    served = await state.current()
    users, live = served.engine.users, Query(user_id=user_id)
    served.fill(live, stored := await state.user(served, user_id))
    seen = await state.impressions(user_id)
    if not (users.knows(user_id) or seen or (stored and (stored.events or stored.profile))):
        raise NotFound("there is no such user, or they were erased")
    history = [(event, False) for event in users.history(user_id)]
    history += [(event, True) for event in live.events]
    attributes = updated(users.attributes(user_id), live.attributes or {}, users.kinds)
    return UserReply(
        user_id=user_id,
        trained=users.knows(user_id),
        attributes=shown(attributes, users.kinds),
        friends=list(users.friends(user_id) if live.friends is None else live.friends),
        events=len(history),
        history=[_history_event(*entry) for entry in history[-limit:]],
        impressions=[Impression(item_id=e.item_id, timestamp=e.timestamp) for e in seen[-limit:]],
    )


async def item(state: LiveState, item_id: str) -> ItemReply:
    served = await state.current()
    if (described := served.engine.catalogue.describe(item_id)) is None:
        raise NotFound("there is no such item: post it to /items")
    return ItemReply(item_id=item_id, **described)


async def model(state: LiveState, versions: Versions) -> ModelReply:
    with suppress(StoreUnavailable):
        await state.follow()
    served = state.model
    metadata = served.model.metadata
    evaluation = await asyncio.to_thread(_evaluation, versions)
    return ModelReply(
        version=served.manifest.version,
        created=served.manifest.created,
        settings=metadata.settings,
        summary=metadata.summary,
        validation=metadata.validation,
        repeats=metadata.repeats,
        item_kinds=dict(served.engine.catalogue.kinds),
        user_kinds=dict(served.engine.users.kinds),
        sample_users=_sample_users(served),
        sample_items=served.engine.ask(Query(k=SAMPLES)).item_ids,
        evaluation=evaluation,
    )


def _evaluation(versions: Versions) -> Any:
    """A report that is absent, unreachable or damaged does not hide the rest."""
    with suppress(OSError, ValueError):
        return json.loads(versions.storage.read(EVALUATION) or "null")
    return None


def _history_event(event: Event, live: bool) -> HistoryEvent:
    return HistoryEvent(**event._asdict(), live=live)


def _sample_users(served: LiveModel) -> list[str]:
    users = served.model.user_ids
    rows = np.linspace(0, len(users) - 1, min(SAMPLES, len(users)), dtype=np.int64)
    return [user_id for user_id in users.ids(rows) if user_id not in served.erased]
