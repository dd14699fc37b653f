"""Where each thing is kept, as operations on the back end.

Key                  Bucket    Holds                                        Bounded by
user:ID              its own   rows: the user's events                      HISTORY_CAP
session:ID           its own   rows: the session's events                   HISTORY_CAP, expiry
shown:user:ID        user's    rows: impressions (also for a session)       IMPRESSIONS_CAP, expiry
profile:user:ID      user's    fields: posted attributes and friends        one for each user
memo:user:ID         user's    fields: the GRU state (also for a session)   expiry
once:DIGEST          user's    an event_id that was seen                    expiry
pages:WALK           its own   fields: the pages served under a cursor      expiry
log                  each      rows: events that wait for training          archiving
item:ID              shared    fields: posted attributes, and hidden        one for each item
first:ID             shared    fields: a new item's first events            FIRST_EVENTS
                               (which expire while the item is unknown)
kinds:SIDE           shared    fields: the kind of each posted attribute    MAX_ATTRIBUTE_NAMES
signals, snapshot*   shared    the live counts, as signals.py keeps them    snapshots
erased:ID            shared    a user's tombstone                           one for each erasure
store                each      fields: the stamp of stamps.py               one
refilling            shared    held by the process that refills the store   expiry
"""

from base64 import b64decode, b64encode
from collections.abc import Mapping, Sequence
from hashlib import blake2b
from typing import Any

from genet_core.inputs.feedback import FIRST_EVENTS
from genet_core.inputs.times import DAY, HOUR
from genet_core.query import Event
from genet_service.store import backend
from genet_service.store.backend import Op, bucket_of
from genet_service.store.model import (
    ATTRIBUTE,
    COMPANIONS,
    HISTORY_CAP,
    IMPRESSIONS_CAP,
    MICROSECONDS,
    SHARED,
    Arrival,
    Change,
    FirstEvent,
    Flag,
    ItemMet,
    ItemPosted,
    KindsSettled,
    LoggedEvent,
    Receipt,
    UserErased,
    prefixed,
    under,
)

EVENT_ID_TTL = DAY
GRU_STATE_TTL = DAY
IMPRESSIONS_TTL = 30 * DAY
PAGES_TTL = HOUR
UNKNOWN_ITEM_TTL = DAY

USER, SESSION, PROFILE, GRU_STATE = "user:", "session:", "profile:", "memo:"
ITEM, FIRST, ERASED, KINDS, SHOWN = "item:", "first:", "erased:", "kinds:", "shown:"

Row = Sequence[Any]
"""seq, item_id, timestamp, event_type, rating; then, as far as one is given, event_id, quantity,
value and recommendation_id. A user's row keeps only the quantity of those four."""
_QUANTITY = 6  # its place in a row


def owner_of(user_id: str | None, session_id: str | None) -> str:
    """The key of the history that an event with these ids belongs to."""
    return f"{SESSION}{session_id}" if user_id is None else USER + user_id


def as_events(rows: Sequence[Row]) -> list[Event]:
    return [
        Event(row[1], _no_later(row[2], row[0]), row[3], row[4], *row[_QUANTITY : _QUANTITY + 1])
        for row in rows
    ]


def as_logged(user_id: str, row: Row) -> LoggedEvent:
    """What a user's history keeps of an event."""
    seq, item_id, timestamp, event_type, rating, *given = row
    bucket = bucket_of(USER + user_id)
    return LoggedEvent(
        bucket, seq, user_id, None, item_id, timestamp, event_type, rating, None, *given
    )


def as_row(event: LoggedEvent) -> Row:
    return event.seq, *_in_history(event)


def record(event: Arrival, session_ttl: int, before: int = COMPANIONS) -> Op:
    """The log keeps the timestamp as sent, by which training finds the event in the files."""
    if event.impression:
        return _record_impression(event, session_ttl)
    *fields, event_id, joined_from, quantity, value, recommendation_id, _ = event
    owner = owner_of(event.user_id, event.session_id)
    return backend.append(
        bucket_of(owner),
        owner,
        _in_history(event),
        (*fields, joined_from, *_given(event_id, quantity, value, recommendation_id)),
        cap=HISTORY_CAP,
        ttl=session_ttl if event.user_id is None else 0,
        unless=_marks(event),
        mark_ttl=EVENT_ID_TTL,
        before=before,
    )


def mark_seen(event: Arrival | LoggedEvent, ttl: int) -> list[Op]:
    """Make a stored event's `event_id` count as seen.

    Sessions may use the same ids for different events. So that of a joined event blocks only the
    same item in the user's history.
    """
    if event.event_id is None:
        return []
    owner = owner_of(event.user_id, event.session_id)
    marks = {owner: _once(owner, event.event_id)}
    if event.joined_from is not None:
        session = owner_of(None, event.session_id)
        marks = {owner: _joined(owner, event), session: _once(session, event.event_id)}
    return [backend.mark(bucket_of(key), mark, ttl) for key, mark in marks.items()]


def as_receipt(appended: Sequence[Any] | None) -> Receipt | None:
    if appended is None:
        return None
    seq, rows = appended
    return Receipt(
        seq, [(r[0], r[1], r[3], r[4], r[_QUANTITY] if len(r) > _QUANTITY else None) for r in rows]
    )


def copy_to_user(row: Row, session_id: str, user_id: str) -> list[Op]:
    """Record a session's row for its user. A second try is harmless."""
    seq, item_id, timestamp, event_type, rating, *given = row
    event_id, *amounts = given or [None]
    copy = Arrival(
        user_id, session_id, item_id, timestamp, event_type, rating, event_id, seq, *amounts
    )
    return [record(copy, session_ttl=0, before=0), *mark_seen(copy, EVENT_ID_TTL)]


def read_history(owner: str, after: int = 0, limit: int = HISTORY_CAP) -> Op:
    return backend.rows(bucket_of(owner), owner, after, limit)


def read_impressions(owner: str) -> Op:
    return backend.rows(bucket_of(owner), SHOWN + owner, 0, IMPRESSIONS_CAP)


def read_profile(user_id: str) -> Op:
    return backend.fields(bucket_of(USER + user_id), PROFILE + USER + user_id)


def write_profile(user_id: str, fields: Mapping[str, Any]) -> Op:
    return backend.merge(bucket_of(USER + user_id), PROFILE + USER + user_id, fields)


def read_gru_state(owner: str) -> Op:
    return backend.fields(bucket_of(owner), GRU_STATE + owner)


def as_gru_state(fields: Mapping[str, Any]) -> bytes | None:
    return b64decode(fields["state"]) if fields else None


def write_gru_state(owner: str, gru_state: bytes) -> Op:
    state = {"state": b64encode(gru_state).decode()}
    return backend.merge(bucket_of(owner), GRU_STATE + owner, state, ttl=GRU_STATE_TTL)


def read_pages(walk: str) -> Op:
    return backend.fields(bucket_of(walk), "pages:" + walk)


def write_page(walk: str, name: str, page: Any) -> Op:
    return backend.merge(bucket_of(walk), "pages:" + walk, {name: page}, ttl=PAGES_TTL)


def write_item(item_id: str, attributes: Mapping[str, Any]) -> list[Op]:
    fields = {"posted": True} | prefixed(ATTRIBUTE, attributes)
    return [backend.merge(SHARED, ITEM + item_id, fields), _keep_first_events(item_id)]


def write_flag(item_id: str, flag: Flag) -> Op:
    fields = {"hidden": flag.hidden, "flagged": flag.seq}
    return backend.merge(SHARED, ITEM + item_id, fields, rising="flagged")


def write_tombstone(user_id: str, through: int) -> Op:
    return backend.merge(SHARED, ERASED + user_id, {"through": through}, rising="through")


def write_first_event(event: FirstEvent) -> list[Op]:
    fields, ttl = {str(event.seq): event.companions}, 0 if event.known else UNKNOWN_ITEM_TTL
    write = backend.merge(SHARED, FIRST + event.item_id, fields, cap=FIRST_EVENTS, ttl=ttl)
    return [write, _keep_first_events(event.item_id)]


def as_change(seq: int, key: str, fields: dict[str, Any]) -> Change | None:
    id_ = key.partition(":")[2]
    if key.startswith(ITEM):
        return ItemPosted(seq, id_, under(ATTRIBUTE, fields), Flag.from_fields(fields))
    if key.startswith(FIRST):
        return ItemMet(seq, id_, fields)
    if key.startswith(ERASED):
        return UserErased(seq, id_, fields.get("through", seq))
    if key.startswith(KINDS):
        return KindsSettled(seq, "item" if id_ == "item" else "user", fields)
    return None


def _keep_first_events(item_id: str) -> Op:
    return backend.keep(SHARED, FIRST + item_id, beside=ITEM + item_id)


def _in_history(event: Arrival | LoggedEvent) -> Row:
    """A row less its sequence number. A joined event arrived when its session had it."""
    at = _no_later(event.timestamp, event.joined_from) if event.joined_from else event.timestamp
    row = event.item_id, at, event.event_type, event.rating
    if event.user_id is not None:
        return row if event.quantity is None else (*row, None, event.quantity)
    return *row, *_given(event.event_id, event.quantity, event.value, event.recommendation_id)


def _record_impression(event: Arrival, session_ttl: int) -> Op:
    """It is not logged, as training learns nothing from it."""
    owner = owner_of(event.user_id, event.session_id)
    return backend.append(
        bucket_of(owner),
        SHOWN + owner,
        (event.item_id, event.timestamp, None, None),
        None,
        cap=IMPRESSIONS_CAP,
        ttl=session_ttl if event.user_id is None else IMPRESSIONS_TTL,
        unless=_marks(event),
        mark_ttl=EVENT_ID_TTL,
        before=0,
    )


def _given(*fields: object) -> tuple[object, ...]:
    """The fields up to the last that has a value."""
    while fields and fields[-1] is None:
        fields = fields[:-1]
    return fields


def _no_later(timestamp: float | None, seq: int) -> float | None:
    """An event dated after its arrival counts as of its arrival."""
    return seq / MICROSECONDS if timestamp and timestamp * MICROSECONDS > seq else timestamp


def _marks(event: Arrival) -> list[str]:
    """The marks that make an event a duplicate, its own first."""
    owner = owner_of(event.user_id, event.session_id)
    if event.joined_from is not None:
        return [_once(owner, f"{event.joined_from}@{event.session_id}")]
    if event.event_id is None:
        return []
    own = _once(owner, event.event_id)
    return [own] if event.user_id is None else [own, _joined(owner, event)]


def _joined(owner: str, event: Arrival | LoggedEvent) -> str:
    return _once(f"joined:{len(owner)}:{owner}{event.item_id}", str(event.event_id))


def _once(owner: str, event_id: str) -> str:
    named = f"{len(owner)}:{owner}{event_id}"
    return "once:" + blake2b(named.encode(), digest_size=12).hexdigest()
