"""Live state, typed. Nothing outside this package knows its keys or its operations."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from genet_core.inputs.attributes import Kind
from genet_core.inputs.hyperedges import Side
from genet_core.query import Event
from genet_service.store import backend, layout, snapshots
from genet_service.store.backend import LOG, Op, bucket_of
from genet_service.store.guard import PAGE, Guard
from genet_service.store.layout import ERASED, GRU_STATE, ITEM, KINDS, PROFILE, SESSION, SHOWN, USER
from genet_service.store.model import (
    BUCKETS,
    FRIEND,
    HISTORY_CAP,
    MAX_ATTRIBUTE_NAMES,
    SHARED,
    Arrival,
    ChangePage,
    FirstEvent,
    Flag,
    LoggedEvent,
    Marks,
    PostedItem,
    Profile,
    Reads,
    Receipt,
    Removals,
    Snapshot,
)
from genet_service.store.signals import SignalLog


class Store:
    """Synchronous and thread-safe. Any method may raise StoreUnavailable."""

    def __init__(self, guard: Guard) -> None:
        self.guard = guard
        self.signals = SignalLog(guard)
        self._execute = guard.execute

    def close(self) -> None:
        self.guard.backend.close()

    def marks(self, absorbed: Mapping[str, Any] | None) -> Marks:
        """From a manifest's record. A model trained beside another store has learnt none."""
        if not absorbed or absorbed.get("store") != self.guard.identity:
            return {}
        return {int(bucket): seq for bucket, seq in absorbed["through"].items()}

    @staticmethod
    def mark_of(user_id: str, marks: Marks) -> int:
        """The last sequence number that the marks cover in this user's history."""
        return marks.get(bucket_of(USER + user_id), 0)

    def events(self, buckets: Sequence[int] = range(BUCKETS)) -> Iterator[LoggedEvent]:
        """The events that are not yet trimmed, bucket by bucket, oldest first."""
        for bucket in buckets:
            for row in self.guard.paged(partial(backend.rows, bucket, LOG)):
                yield LoggedEvent(bucket, *row)

    def backlog(self) -> int:
        """The number of events that are not yet trimmed."""
        return sum(self._execute([backend.backlog(bucket) for bucket in range(BUCKETS)]))

    def snapshot(self, reads: Reads) -> Snapshot:
        """One round trip."""
        return self._decoded(reads, self._execute(snapshots.operations(reads)))

    def try_snapshot(self, reads: Reads, patience: float) -> Snapshot | Callable[[], Snapshot]:
        """The snapshot if it comes within about `patience` seconds, or a function that awaits it.

        One call at a time, which lasts until any such function has been called.
        """
        results = self.guard.read(snapshots.operations(reads), patience)
        if callable(results):
            return lambda: self._decoded(reads, results())
        return self._decoded(reads, results)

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
        self._execute([op for event in events for op in layout.write_first_event(event)])

    def settle(self, side: Side, kinds: Mapping[str, Kind], limited: bool = True) -> bool:
        """Give attributes these kinds, unless they have one. False if that passes the limit."""
        limit = MAX_ATTRIBUTE_NAMES if limited else 0
        return bool(self._execute([backend.settle(SHARED, KINDS + side, kinds, limit)])[0])

    def put_items(self, items: Sequence[tuple[str, PostedItem]]) -> dict[str, Flag]:
        """Gives the flags that it set."""
        hidden = {id_: item.hidden for id_, item in items if item.hidden is not None}
        seq = self._execute([backend.advance(SHARED)])[0] if hidden else 0
        flags = {id_: Flag(seq, value) for id_, value in hidden.items()}
        ops = [layout.write_flag(*pair) for pair in flags.items()]
        self._execute(
            ops + [op for id_, it in items for op in layout.write_item(id_, it.attributes)]
        )
        return flags

    def profiles(self, user_ids: Sequence[str]) -> list[Profile]:
        found = self._execute([layout.read_profile(user_id) for user_id in user_ids])
        return [Profile.from_fields(fields) for fields in found]

    def impressions(self, user_id: str) -> list[Event]:
        """What the user was shown lately, oldest first."""
        return layout.as_events(self._execute([layout.read_impressions(USER + user_id)])[0])

    def put_users(self, users: Mapping[str, Profile]) -> None:
        self._execute([layout.write_profile(id_, user.to_fields()) for id_, user in users.items()])

    def record(self, events: Sequence[Arrival], session_ttl: int) -> list[Receipt | None]:
        """Add events in order: one round trip, unless one carries both ids. None is a duplicate."""
        return self._record(events, session_ttl, [])[0]

    def record_and_read(
        self, events: Sequence[Arrival], session_ttl: int, reads: Reads
    ) -> tuple[list[Receipt | None], Snapshot]:
        """`record`, and then `snapshot` in the same round trip."""
        receipts, results = self._record(events, session_ttl, snapshots.operations(reads))
        return receipts, self._decoded(reads, results)

    def join(self, sessions: Mapping[str, str]) -> None:
        """Move each anonymous session's events to its user. Safe to repeat after a failure."""
        if not sessions:
            return
        found = self._execute([layout.read_history(SESSION + id_) for id_ in sessions])
        moves = [(*ids, rows) for ids, rows in zip(sessions.items(), found, strict=True) if rows]
        for session_id, user_id, rows in moves:
            self._execute(
                [op for row in rows for op in layout.copy_to_user(row, session_id, user_id)]
            )
            bucket, seqs = bucket_of(owner := SESSION + session_id), [row[0] for row in rows]
            for key in (LOG, owner):
                self._remove(bucket, key, seqs)

    def erase(self, user_id: str, through: int | None = None) -> int:
        """Leave nothing of the user but a tombstone. Safe to repeat after a failure.

        Gives the sequence number that the erasure reaches, which is by default a new one. The
        tombstone comes last, so that whatever is read after it dates from after the erasure.
        """
        if through is None:
            (through,) = self._execute([backend.advance(bucket_of(USER + user_id))])
        friends = [USER + friend for friend in self.profiles([user_id])[0].friends]
        self._execute([backend.unset(bucket_of(f), PROFILE + f, FRIEND + user_id) for f in friends])
        self.purge({user_id: through})
        self._execute([layout.write_tombstone(user_id, through)])
        self.guard.backend.scrub()
        return through

    def purge(self, erased: Mapping[str, int]) -> None:
        """Delete these users' profiles, and what they did and saw through a sequence number."""
        ops = []
        for user_id, through in erased.items():
            bucket = bucket_of(owner := USER + user_id)
            ops += [
                backend.trim(bucket, key, through, HISTORY_CAP) for key in (owner, SHOWN + owner)
            ]
            ops += [backend.drop(bucket, start + owner) for start in (GRU_STATE, PROFILE)]
        self._execute(ops)
        for bucket in {op[1] for op in ops}:
            logged = self.events([bucket])
            self._remove(
                bucket, LOG, [e.seq for e in logged if e.seq <= erased.get(e.user_id or "", 0)]
            )

    def put_back(self, removals: Removals) -> None:
        """Hide and erase again, where the store has nothing as new."""
        items = self._execute([backend.fields(SHARED, ITEM + id_) for id_ in removals.flags])
        stored = dict(zip(removals.flags, map(Flag.from_fields, items), strict=True))
        lost = [
            layout.write_flag(item_id, flag)
            for item_id, flag in removals.flags.items()
            if (found := stored[item_id]) is None or found.seq < flag.seq
        ]
        self._execute(lost)
        erased = removals.erased
        tombstones = self._execute([backend.fields(SHARED, ERASED + id_) for id_ in erased])
        for (user_id, through), tombstone in zip(erased.items(), tombstones, strict=True):
            if not tombstone or tombstone.get("through", through) < through:
                self.erase(user_id, through)

    def _decoded(self, reads: Reads, results: Sequence[Any]) -> Snapshot:
        snapshot = snapshots.decoded(reads, results)
        if snapshot.page.position != reads.position:
            self.guard.reached({SHARED: snapshot.page.position})
        return snapshot

    def _remove(self, bucket: int, key: str, seqs: Sequence[int]) -> None:
        """In steps, so that no call keeps other clients waiting."""
        for start in range(0, len(seqs), PAGE):
            self._execute([backend.remove(bucket, key, seqs[start : start + PAGE])])

    def _record(
        self, events: Sequence[Arrival], session_ttl: int, then: list[Op]
    ) -> tuple[list[Receipt | None], list[Any]]:
        results: list[Any] = []
        for run, last in _runs(events):
            self.join({e.session_id: e.user_id for e in run[::-1] if e.session_id and e.user_id})
            ops = [layout.record(event, session_ttl) for event in run]
            results += self._execute(ops + then if last else ops)
        appended, rest = results[: len(events)], results[len(events) :]
        return list(map(layout.as_receipt, appended)), rest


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
