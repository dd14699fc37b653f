"""The store's contents as a whole: read for the archive, and put back from it."""

import time
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from functools import partial
from itertools import groupby, pairwise

from genet_core.inputs.feedback import FIRST_EVENTS, Feedback
from genet_service.store import backend, layout
from genet_service.store.backend import LOG, Op, bucket_of
from genet_service.store.guard import PAGE
from genet_service.store.layout import FIRST, KINDS, PROFILE, USER
from genet_service.store.model import (
    BUCKETS,
    COMPANIONS,
    HISTORY_CAP,
    MICROSECONDS,
    SHARED,
    LoggedEvent,
    Marks,
    Profile,
)
from genet_service.store.posted import Posted
from genet_service.store.signals import EVENTS_A_RECORD, record_of
from genet_service.store.store import Store

TRIM, TRIM_PAUSE = 5000, 0.02  # The log is trimmed in steps, so that the service can write.


def posted(store: Store) -> Posted:
    """Tombstones are read before profiles, so no profile is older than its user's tombstone."""
    found = Posted()
    for row in store.guard.paged(partial(backend.changes, SHARED)):
        if change := layout.as_change(*row):
            found.apply(change)
    for bucket in range(BUCKETS):
        for _, key, fields in store.guard.paged(partial(backend.changes, bucket)):
            if key.startswith(PROFILE + USER):
                found.users[key.removeprefix(PROFILE + USER)] = Profile.from_fields(fields)
    return found


def histories(store: Store) -> Iterator[LoggedEvent]:
    """The events in users' histories, which outlast the log."""
    for key in set(store.guard.backend.keys(USER)):
        for row in store.guard.execute([layout.read_history(key)])[0]:
            yield layout.as_logged(key.removeprefix(USER), row)


def trim(store: Store, through: Marks) -> None:
    """Drop archived events from the logs. Histories keep them, which a rollback needs."""
    for bucket, seq in through.items():
        while store.guard.execute([backend.trim(bucket, LOG, seq, TRIM)]) == [TRIM]:
            time.sleep(TRIM_PAUSE)


def restore_posted(store: Store, archived: Posted, buckets: Container[int]) -> None:
    """Fill these buckets, which hold nothing newer than the archive."""
    removals = archived.removals
    store.purge({u: seq for u, seq in removals.erased.items() if bucket_of(USER + u) in buckets})
    ops: list[Op] = [
        backend.merge(SHARED, KINDS + side, kinds)
        for side in archived.kinds
        if (kinds := archived.settled_kinds(side))
    ]
    ops += (layout.write_flag(*pair) for pair in removals.flags.items())
    ops += (layout.write_tombstone(*pair) for pair in removals.erased.items())
    for item_id, attributes in archived.items.items():
        ops += layout.write_item(item_id, attributes)
    for item_id, events in archived.first_events.items():
        ops.append(backend.merge(SHARED, FIRST + item_id, events, cap=FIRST_EVENTS))
    for user_id, user in archived.users.items():
        ops.append(backend.drop(bucket_of(USER + user_id), PROFILE + USER + user_id))
        ops.append(layout.write_profile(user_id, user.to_fields()))
    store.guard.execute([op for op in ops if op[1] in buckets])


def restore_events(
    store: Store, events: Iterable[LoggedEvent], session_ttl: int, buckets: Container[int]
) -> None:
    """Put events back under their own sequence numbers. They come by owner, and then in order."""
    ops: list[Op] = []
    rows = 0
    for owner, group in groupby(events, lambda e: layout.owner_of(e.user_id, e.session_id)):
        history = list(group)
        ops += (op for op in _history(owner, history, session_ttl) if op[1] in buckets)
        if (rows := rows + len(history)) >= PAGE:
            store.guard.execute(ops)
            ops, rows = [], 0
    store.guard.execute(ops)


def restore_signals(store: Store, events: Iterable[LoggedEvent]) -> None:
    """Have events counted again. No model is at hand, so they are weighed by the defaults."""
    feedback = Feedback.of({}, others=1, unrated=[0])
    histories: dict[str, list[str]] = defaultdict(list)
    liked, newest = [], 0.0
    for event in events:
        before = histories[layout.owner_of(event.user_id, event.session_id)]
        if feedback.weight(event.event_type, event.rating, event.quantity) > 0:
            liked.append((event, event.seq, before[-COMPANIONS:]))
            before.append(event.item_id)
        newest = max(newest, min(event.timestamp or 0, event.seq / MICROSECONDS))
    store.signals.clear()
    for start in range(0, len(liked), EVENTS_A_RECORD):
        store.signals.add(record_of(liked[start : start + EVENTS_A_RECORD], newest))


def _history(owner: str, events: Sequence[LoggedEvent], session_ttl: int) -> Iterator[Op]:
    for event in events:
        if event.event_id is not None and (ttl := _left(event, layout.EVENT_ID_TTL)):
            yield from layout.mark_seen(event, ttl)
        if event.joined_from is not None:
            session = layout.owner_of(None, event.session_id)
            yield backend.remove(bucket_of(session), session, [event.joined_from])
    ttl = 0
    if events[0].user_id is None:
        if not (ttl := _left(events[-1], session_ttl)):
            return
        events = _last_visit(events, session_ttl)
    rows = [layout.as_row(event) for event in events[-HISTORY_CAP:]]
    yield backend.insert(bucket_of(owner), owner, rows, cap=HISTORY_CAP, ttl=ttl)


def _left(event: LoggedEvent, ttl: int) -> int:
    """The seconds that are left of a time to live which began when the event arrived."""
    return max(round(event.seq / MICROSECONDS + ttl - time.time()), 0)


def _last_visit(events: Sequence[LoggedEvent], session_ttl: int) -> Sequence[LoggedEvent]:
    """The events since the session last expired."""
    gaps = enumerate((after.seq - before.seq for before, after in pairwise(events)), 1)
    return events[max((at for at, gap in gaps if gap > session_ttl * MICROSECONDS), default=0) :]
