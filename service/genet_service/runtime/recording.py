"""Stores events, and tells the catalogue what came just before a new item's first ones."""

import time
from collections.abc import Sequence
from typing import Any

from genet_core.errors import RequestError
from genet_core.inputs.times import epoch_seconds
from genet_service.runtime.live_model import Served
from genet_service.runtime.store_thread import Lane
from genet_service.runtime.worker import Worker
from genet_service.schemas import EventRow
from genet_service.store import layout
from genet_service.store.backend import Op
from genet_service.store.model import Arrival
from genet_service.telemetry import metrics


def arrivals(rows: Sequence[EventRow]) -> list[Arrival]:
    now, events = time.time(), []
    for position, row in enumerate(rows):
        try:
            at = now if row.timestamp is None else epoch_seconds(row.timestamp)
        except ValueError as error:
            raise RequestError(f"events.{position}.timestamp", str(error)) from None
        ids = row.user_id, row.session_id, row.item_id
        events.append(Arrival(*ids, at, row.event_type, row.rating, row.event_id))
    return events


async def record(
    worker: Worker, served: Served, lane: Lane, events: Sequence[Arrival], then: Sequence[Op] = ()
) -> tuple[list[bool], list[Any]]:
    """Gives whether each event was stored and no duplicate, and the results of `then`."""
    store, session_ttl = worker.store, worker.settings.session_ttl
    wanted = served.first_events_wanted([event.item_id for event in events])
    results = await lane.run(store.record, events, session_ttl, wanted, then)
    outcomes = results[: len(events)]
    stored = [outcome is not None for outcome in outcomes]
    metrics.EVENTS.inc(sum(stored))
    if wanted and (firsts := _first_events(served, events, outcomes, wanted)):
        await lane.run(store.execute, firsts)
    return stored, results[len(events) :]


def _first_events(
    served: Served, events: Sequence[Arrival], outcomes: Sequence[Any], wanted: dict[str, int]
) -> list[Op]:
    ops = []
    for event, outcome in zip(events, outcomes, strict=True):
        if outcome is not None and wanted.get(event.item_id):
            wanted[event.item_id] -= 1
            seq, before = outcome
            companions = _companions(served, event.user_id, before)
            ops.append(layout.write_first_event(event.item_id, str(seq), companions))
    return ops


def _companions(served: Served, user_id: str | None, before: Sequence[layout.Row]) -> list[str]:
    """The items that the person had last, from the live history and then the trained one."""
    absorbed = 0 if user_id is None else served.absorbed(user_id)
    item_ids = [row[1] for row in before if row[0] > absorbed]
    if user_id is not None and (missing := layout.COMPANIONS - len(item_ids)):
        item_ids[:0] = [event.item_id for event in served.engine.users.history(user_id)[-missing:]]
    return item_ids
