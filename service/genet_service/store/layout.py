"""Where each thing is kept, as operations on the back end.

Key                  Bucket    Holds                                        Bounded by
user:ID              its own   rows: the user's events                      HISTORY_CAP
session:ID           its own   rows: the session's events                   HISTORY_CAP, expiry
profile:user:ID      user's    fields: posted attributes and friends        one for each user
memo:user:ID         user's    fields: the GRU state (also for a session)   expiry
once:DIGEST          user's    an event_id that was seen                    expiry
pages:WALK           its own   fields: the pages served under a cursor      expiry
log                  each      rows: events that wait for training          archiving
item:ID              shared    fields: posted attributes, and hidden        one for each item
first:ID             shared    fields: a new item's first events            FIRST_EVENTS
erased:ID            shared    a user's tombstone                           one for each erasure
store                shared    the format and a random identity             one
"""

from base64 import b64decode, b64encode
from collections.abc import Mapping, Sequence
from hashlib import blake2b
from typing import Any

from genet_core.inputs.feedback import FIRST_EVENTS
from genet_core.inputs.times import DAY, HOUR
from genet_core.query import Event
from genet_service.store import backend
from genet_service.store.backend import SHARED, Op, bucket_of
from genet_service.store.model import HISTORY_CAP, Arrival, FirstEvent, Receipt

EVENT_ID_TTL = DAY
GRU_STATE_TTL = DAY
PAGES_TTL = HOUR

USER, SESSION, PROFILE, GRU_STATE = "user:", "session:", "profile:", "memo:"
ITEM, FIRST, ERASED = "item:", "first:", "erased:"

Row = Sequence[Any]
"""seq, item_id, timestamp, event_type, rating; and in a session, event_id."""


def owner_of(user_id: str | None, session_id: str | None) -> str:
    """The key of the history that an event with these ids belongs to."""
    return f"{SESSION}{session_id}" if user_id is None else USER + user_id


def as_events(rows: Sequence[Row]) -> list[Event]:
    return [Event(row[1], row[2], row[3], row[4]) for row in rows]


def record(event: Arrival, session_ttl: int, before: int = 0) -> Op:
    owner = owner_of(event.user_id, event.session_id)
    anonymous = event.user_id is None
    once = ""
    if event.event_id is not None:
        named = f"{len(owner)}:{owner}{event.event_id}"
        once = "once:" + blake2b(named.encode(), digest_size=12).hexdigest()
    row = event.item_id, event.timestamp, event.event_type, event.rating
    return backend.append(
        owner,
        (*row, event.event_id) if anonymous else row,
        (event.user_id, event.session_id, *row, event.joined_from),
        cap=HISTORY_CAP,
        ttl=session_ttl if anonymous else 0,
        once=once,
        once_ttl=EVENT_ID_TTL,
        before=before,
    )


def as_receipt(appended: Sequence[Any] | None) -> Receipt | None:
    return (
        None if appended is None else Receipt(appended[0], {row[0]: row[1] for row in appended[1]})
    )


def copy_to_user(row: Row, session_id: str, user_id: str) -> Op:
    """Record a session's row for its user, under an event_id so that a second try is harmless."""
    seq, item_id, timestamp, event_type, rating, event_id = row
    event_id = event_id or f"{seq}@{session_id}"
    copy = Arrival(user_id, session_id, item_id, timestamp, event_type, rating, event_id, seq)
    return record(copy, session_ttl=0)


def read_history(owner: str, after: int = 0, limit: int = HISTORY_CAP) -> Op:
    return backend.rows(bucket_of(owner), owner, after, limit)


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


def write_first_event(event: FirstEvent) -> Op:
    fields = {str(event.seq): event.companions}
    return backend.merge(SHARED, FIRST + event.item_id, fields, cap=FIRST_EVENTS)
