"""The shared log of what every worker counts, and the snapshots that spare reading all of it.

Each worker adds one record for its events of the last moment, and all fold the records in the
log's order. A snapshot holds one version's counts as of a position. The log is kept back to the
oldest of the last few snapshots, so that a version that is swapped in finds its own recent past.
"""

import secrets
import zlib
from base64 import b64decode, b64encode
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from genet_core.inputs.times import MINUTE
from genet_service.store import backend
from genet_service.store.backend import Op, bucket_of
from genet_service.store.guard import Guard
from genet_service.store.layout import owner_of
from genet_service.store.model import COMPANIONS, SHARED, Arrival, LoggedEvent

LOG, SNAPSHOTS, TRIMMED = "signals", "snapshots", "signals:trimmed"
EVENTS_A_RECORD = 500
RECORDS_A_PAGE = 50
RESENT_WITHIN = 10 * MINUTE
SNAPSHOTS_KEPT = 4
SNAPSHOT_INTERVAL = 20  # seconds, at least
PART = 2**18  # bytes of a snapshot in one row
TRIM = 200
_TAG_SHIFT = 19  # leaves the 13 bits of a tag


class Record(NamedTuple):
    """Events to count. Each row is an event's bucket and sequence number, and then its signal."""

    item_ids: Sequence[str]
    rows: Sequence[Sequence[int]]
    newest: float


class SignalPage(NamedTuple):
    """Records through `position`. Those through `trimmed` have left the log."""

    records: Sequence[Record]
    position: int
    more: bool
    trimmed: int


class _Entry(NamedTuple):
    seq: int
    version: str
    position: int
    key: str
    parts: int


def record_of(
    events: Iterable[tuple[Arrival | LoggedEvent, int, Sequence[str]]], newest: float
) -> Record:
    """From stored events, each with its sequence number and the items before it, oldest first."""
    places: dict[str, int] = {}
    rows = []
    for event, seq, before in events:
        owner, ids = owner_of(event.user_id, event.session_id), (event.item_id, *before[::-1])
        items = [places.setdefault(id_, len(places)) for id_ in ids]
        tag = zlib.crc32(owner.encode()) >> _TAG_SHIFT
        rows.append([bucket_of(owner), seq, tag, *items, *[-1] * (COMPANIONS - len(before))])
    return Record(list(places), rows, newest)


def merged(records: Sequence[Record]) -> Iterator[Record]:
    """The same events, with small records joined."""
    places: dict[str, int] = {}
    rows: list[Sequence[int]] = []
    for number, record in enumerate(records, 1):
        if not rows:
            places, rows = {id_: place for place, id_ in enumerate(record.item_ids)}, [*record.rows]
        else:
            moved = [*(places.setdefault(id_, len(places)) for id_ in record.item_ids), -1]
            rows += ([*row[:3], *(moved[place] for place in row[3:])] for row in record.rows)
        if len(rows) >= EVENTS_A_RECORD or number == len(records):
            yield Record(list(places), rows, max(one.newest for one in records))
            rows = []


class SignalLog:
    """Synchronous and thread-safe. Any method may raise StoreUnavailable."""

    def __init__(self, guard: Guard) -> None:
        self._execute = guard.execute

    def exchange(self, position: int, new: Sequence[tuple[str, Record]] = ()) -> SignalPage:
        """Add records, unless one of the same name was added before, and read past a position."""
        ops = [
            backend.push(SHARED, LOG, record, f"once:{name}", RESENT_WITHIN) for name, record in new
        ]
        ops += backend.rows(SHARED, LOG, position, RECORDS_A_PAGE), backend.fields(SHARED, TRIMMED)
        *_, rows, trimmed = self._execute(ops)
        records, last = [Record(*row[1:]) for row in rows], rows[-1][0] if rows else position
        return SignalPage(records, last, len(rows) == RECORDS_A_PAGE, trimmed.get("through", 0))

    def add(self, record: Record) -> None:
        self._execute([backend.push(SHARED, LOG, record)])

    def snapshot(self, version: str) -> tuple[int, bytes] | None:
        """The position and the content of the version's newest whole snapshot."""
        for entry in reversed(self._entries()):
            if entry.version == version and (content := self._content(entry)) is not None:
                return entry.position, content
        return None

    def claim_snapshot(self) -> bool:
        """Whether the caller is the one worker that is to save the next."""
        claim = backend.merge(
            SHARED, "snapshot:claim", {"held": True}, cap=1, ttl=SNAPSHOT_INTERVAL
        )
        return bool(self._execute([claim])[0])

    def put_snapshot(self, version: str, position: int, content: bytes) -> None:
        """Its entry comes first, so that the parts of one that is cut short are deleted later."""
        key, starts = f"snapshot:{secrets.token_hex(8)}", range(0, len(content), PART)
        self._execute([backend.push(SHARED, SNAPSHOTS, (version, position, key, len(starts)))])
        for start in starts:
            part = b64encode(content[start : start + PART]).decode()
            self._execute([backend.push(SHARED, key, [part])])
        entries = self._entries()
        expired, kept = entries[:-SNAPSHOTS_KEPT], entries[-SNAPSHOTS_KEPT:]
        replaced = [one for one in kept if one.version == version and one.position < position]
        self._execute(_dropping([*expired, *replaced], expired))
        if expired:
            self._trim(min(entry.position for entry in kept))

    def copy_to(self, other: SignalLog) -> None:
        """Replace the other log, in a store whose clock is past this one's."""
        other.clear()
        for key in (LOG, SNAPSHOTS, *(entry.key for entry in self._entries())):
            after = 0
            while rows := self._execute([backend.rows(SHARED, key, after, RECORDS_A_PAGE)])[0]:
                other._execute([backend.insert(SHARED, key, rows)])
                after = rows[-1][0]

    def clear(self) -> None:
        entries = self._entries()
        logs = [backend.drop(SHARED, key) for key in (LOG, TRIMMED)]
        self._execute([*_dropping(entries, entries), *logs])

    def _entries(self) -> list[_Entry]:
        return [_Entry(*row) for row in self._execute([backend.rows(SHARED, SNAPSHOTS, 0, 100)])[0]]

    def _content(self, entry: _Entry) -> bytes | None:
        parts, after = [], 0
        for _ in range(entry.parts):
            if not (rows := self._execute([backend.rows(SHARED, entry.key, after, 1)])[0]):
                return None
            ((after, part),) = rows
            parts.append(b64decode(part))
        return b"".join(parts)

    def _trim(self, through: int) -> None:
        self._execute([backend.merge(SHARED, TRIMMED, {"through": through}, rising="through")])
        while self._execute([backend.trim(SHARED, LOG, through, TRIM)]) == [TRIM]:
            pass


def _dropping(contents: Sequence[_Entry], entries: Sequence[_Entry]) -> list[Op]:
    drops = [backend.drop(SHARED, entry.key) for entry in contents]
    return [*drops, backend.remove(SHARED, SNAPSHOTS, [entry.seq for entry in entries])]
