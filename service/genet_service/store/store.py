"""Live state, typed. Nothing outside this package knows its keys or its operations."""

import secrets
import time
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from functools import cached_property, partial
from typing import Any

from genet_service.store import backend, layout, snapshots
from genet_service.store.backend import BUCKETS, FORMAT, LOG, SHARED, Backend, Op, bucket_of
from genet_service.store.layout import ERASED, GRU_STATE, ITEM, PROFILE, SESSION, USER
from genet_service.store.model import (
    COMPANIONS,
    FRIEND,
    Arrival,
    ChangePage,
    FirstEvent,
    LoggedEvent,
    Marks,
    PostedItem,
    Profile,
    Reads,
    Receipt,
    Snapshot,
    StoreFormatError,
)

PAGE = 1000
OPS_A_CALL = 1000  # A call blocks the store, so other clients get a turn between calls.
TRIM, TRIM_PAUSE = 5000, 0.02  # The log is trimmed in steps, so that the service can write.


class Store:
    """Synchronous and thread-safe. Any method may raise StoreUnavailable."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    def close(self) -> None:
        self._backend.close()

    @cached_property
    def identity(self) -> str:
        """A random name that the state gets when it is created. Checks the stored format."""
        read = backend.fields(SHARED, "store")
        (found,) = self._execute([read])
        if not found:
            stamp = {"format": FORMAT, "identity": secrets.token_hex(8)}
            _, found = self._execute([backend.merge(SHARED, "store", stamp, cap=1), read])
        if found["format"] > FORMAT:
            raise StoreFormatError(found["format"], FORMAT)
        return str(found["identity"])

    def absorbed(self, marks: Marks) -> dict[str, Any]:
        """What a manifest records for a model that has learnt the events up to `marks`."""
        return {
            "store": self.identity,
            "through": {str(b): seq for b, seq in sorted(marks.items())},
        }

    def marks(self, absorbed: Mapping[str, Any] | None) -> Marks:
        """The inverse of `absorbed`. A model trained beside another store has learnt none."""
        if not absorbed or absorbed.get("store") != self.identity:
            return {}
        return {int(bucket): seq for bucket, seq in absorbed["through"].items()}

    @staticmethod
    def mark_of(user_id: str, marks: Marks) -> int:
        """The last sequence number that the marks cover in this user's history."""
        return marks.get(bucket_of(USER + user_id), 0)

    def events(self, after: Marks) -> Iterator[LoggedEvent]:
        """The events past `after` that are not yet trimmed, bucket by bucket, oldest first."""
        for bucket in range(BUCKETS):
            yield from self._log(bucket, after.get(bucket, 0))

    def trim(self, through: Marks) -> None:
        """Drop archived events from the logs. Histories keep them, which a rollback needs."""
        for bucket, seq in through.items():
            while self._execute([backend.trim(bucket, seq, TRIM)]) == [TRIM]:
                time.sleep(TRIM_PAUSE)

    def backlog(self) -> int:
        """The number of events that are not yet trimmed."""
        return sum(self._execute([backend.backlog(bucket) for bucket in range(BUCKETS)]))

    def items(self) -> dict[str, PostedItem]:
        return {id_: PostedItem.from_fields(fields) for id_, fields in self._listed(SHARED, ITEM)}

    def users(self) -> dict[str, Profile]:
        """Every posted profile. A friendship, or its end, is in the profiles of both users."""
        return {
            user_id: Profile.from_fields(fields)
            for bucket in range(BUCKETS)
            for user_id, fields in self._listed(bucket, PROFILE + USER)
        }

    def erased(self) -> set[str]:
        return {user_id for user_id, _ in self._listed(SHARED, ERASED)}

    def snapshot(self, reads: Reads) -> Snapshot:
        """One round trip."""
        return snapshots.decoded(reads, self._execute(snapshots.operations(reads)))

    def try_snapshot(self, reads: Reads, patience: float) -> Snapshot | Callable[[], Snapshot]:
        """The snapshot if it comes within about `patience` seconds, or a function that awaits it.

        One call at a time, which lasts until any such function has been called.
        """
        results = self._backend.read(snapshots.operations(reads), patience)
        if callable(results):
            return lambda: snapshots.decoded(reads, results())
        return snapshots.decoded(reads, results)

    def changes(self, position: int) -> ChangePage:
        return self.snapshot(Reads((), position)).page

    def pages(self, walk: str) -> dict[str, Any]:
        """The pages served under one cursor, by their names."""
        return dict(self._execute([layout.read_pages(walk)])[0])

    def put_page(self, walk: str, name: str, page: Any) -> None:
        self._execute([layout.write_page(walk, name, page)])

    def put_gru_states(self, states: Mapping[tuple[str | None, str | None], bytes]) -> None:
        """By the user and the session whose history each covers."""
        owners = {layout.owner_of(*ids): state for ids, state in states.items()}
        self._execute([layout.write_gru_state(*pair) for pair in owners.items()])

    def put_first_events(self, events: Sequence[FirstEvent]) -> None:
        self._execute([layout.write_first_event(event) for event in events])

    def put_items(self, items: Sequence[tuple[str, PostedItem]]) -> None:
        self._execute([backend.merge(SHARED, ITEM + id_, item.to_fields()) for id_, item in items])

    def profiles(self, user_ids: Sequence[str]) -> list[Profile]:
        found = self._execute([layout.read_profile(user_id) for user_id in user_ids])
        return [Profile.from_fields(fields) for fields in found]

    def put_users(self, users: Mapping[str, Profile]) -> None:
        self._execute([layout.write_profile(id_, user.to_fields()) for id_, user in users.items()])

    def record(
        self, events: Sequence[Arrival], session_ttl: int, watched: Container[str] = ()
    ) -> list[Receipt | None]:
        """Add events in order: one round trip, unless one carries both ids. None is a duplicate."""
        return self._record(events, session_ttl, watched, [])[0]

    def record_and_read(
        self, events: Sequence[Arrival], session_ttl: int, watched: Container[str], reads: Reads
    ) -> tuple[list[Receipt | None], Snapshot]:
        """`record`, and then `snapshot` in the same round trip."""
        receipts, results = self._record(events, session_ttl, watched, snapshots.operations(reads))
        return receipts, snapshots.decoded(reads, results)

    def join(self, sessions: Mapping[str, str]) -> None:
        """Move each anonymous session's events to its user. Safe to repeat after a failure."""
        if not sessions:
            return
        found = self._execute([layout.read_history(SESSION + id_) for id_ in sessions])
        moves = [(*ids, rows) for ids, rows in zip(sessions.items(), found, strict=True) if rows]
        for session_id, user_id, rows in moves:
            self._execute([layout.copy_to_user(row, session_id, user_id) for row in rows])
            bucket, seqs = bucket_of(owner := SESSION + session_id), [row[0] for row in rows]
            self._execute([backend.remove(bucket, key, seqs) for key in (LOG, owner)])

    def erase(self, user_id: str) -> None:
        """Leave nothing of the user but a tombstone. Safe to repeat after a failure."""
        bucket = bucket_of(owner := USER + user_id)
        self._execute([backend.merge(SHARED, ERASED + user_id, {"erased": True})])
        friends = [USER + friend for friend in self.profiles([user_id])[0].friends]
        self._execute([backend.unset(bucket_of(f), PROFILE + f, FRIEND + user_id) for f in friends])
        seqs = [event.seq for event in self._log(bucket, 0) if event.user_id == user_id]
        keys = owner, GRU_STATE + owner, PROFILE + owner
        self._execute([backend.remove(bucket, LOG, seqs), *(backend.drop(bucket, k) for k in keys)])
        self._backend.scrub()

    def _execute(self, ops: Sequence[Op]) -> list[Any]:
        calls = (ops[start : start + OPS_A_CALL] for start in range(0, len(ops), OPS_A_CALL))
        return [result for call in calls for result in self._backend.execute(call)]

    def _record(
        self, events: Sequence[Arrival], session_ttl: int, watched: Container[str], then: list[Op]
    ) -> tuple[list[Receipt | None], list[Any]]:
        results: list[Any] = []
        for run, last in _runs(events):
            self.join({e.session_id: e.user_id for e in run[::-1] if e.session_id and e.user_id})
            ops = [layout.record(e, session_ttl, COMPANIONS * (e.item_id in watched)) for e in run]
            results += self._execute(ops + then if last else ops)
        appended, rest = results[: len(events)], results[len(events) :]
        return list(map(layout.as_receipt, appended)), rest

    def _log(self, bucket: int, after: int) -> Iterator[LoggedEvent]:
        for row in self._paged(partial(backend.rows, bucket, LOG), after):
            yield LoggedEvent(bucket, *row)

    def _listed(self, bucket: int, prefix: str) -> Iterator[tuple[str, dict[str, Any]]]:
        for _, key, fields in self._paged(partial(backend.changes, bucket), 0):
            if key.startswith(prefix):
                yield key.removeprefix(prefix), fields

    def _paged(self, read: Callable[[int, int], Op], after: int) -> Iterator[Any]:
        while True:
            (page,) = self._execute([read(after, PAGE)])
            yield from page
            if len(page) < PAGE:
                return
            after = page[-1][0]


def _runs(events: Sequence[Arrival]) -> Iterator[tuple[Sequence[Arrival], bool]]:
    """Cut the events wherever one joins a session that earlier ones wrote to; flag the last run."""
    start, anonymous = 0, set()
    for position, event in enumerate(events):
        if event.user_id is None:
            anonymous.add(event.session_id)
        elif event.session_id in anonymous:
            yield events[start:position], False
            start, anonymous = position, set()
    yield events[start:], True
