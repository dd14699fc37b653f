"""The SQLite back end: one transaction for a whole batch, shared by workers through WAL."""

import sqlite3
import threading
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import orjson

from genet_service.store.backend import FORMAT, LOG, WRITES, Late, Op
from genet_service.store.model import StoreFormatError, StoreUnavailable

BUSY_TIMEOUT = 5.0
SWEEP = 2000  # expired keys deleted by one write, at most
SCHEMA = f"""
PRAGMA journal_mode = WAL;
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS rows (
    bucket INTEGER, key TEXT, seq INTEGER, body TEXT, PRIMARY KEY (bucket, key, seq)
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS fields (
    bucket INTEGER, key TEXT, name TEXT, value TEXT, PRIMARY KEY (bucket, key, name)
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS changes (
    bucket INTEGER, key TEXT, seq INTEGER, PRIMARY KEY (bucket, key)
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS expiries (
    bucket INTEGER, key TEXT, at REAL, PRIMARY KEY (bucket, key)
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS clock (id INTEGER PRIMARY KEY, seq INTEGER);
CREATE TABLE IF NOT EXISTS backlogs (bucket INTEGER PRIMARY KEY, events INTEGER);
CREATE INDEX IF NOT EXISTS changes_in_order ON changes (bucket, seq);
CREATE INDEX IF NOT EXISTS expiries_in_order ON expiries (at);
INSERT OR IGNORE INTO clock VALUES (0, 0);
PRAGMA user_version = {FORMAT};
COMMIT;
"""
KEY = "bucket = ? AND key = ?"
FIELDS = "SELECT json_group_object(name, json(value)) FROM fields"


class SqliteBackend:
    """Keeps one connection for each calling thread, so that reads do not wait for writes."""

    sharded = False

    def __init__(self, path: Path) -> None:
        self._path = path
        self._connections: dict[int, sqlite3.Connection] = {}
        self._writing = threading.Lock()  # SQLite's own lock would make the threads poll

    def execute(self, ops: Sequence[Op]) -> list[Any]:
        writes = any(op[0] in WRITES for op in ops)
        with self._reaching() as db, self._writing if writes else nullcontext(), db:
            return _Transaction(db).run(ops, writes)

    def read(self, ops: Sequence[Op], patience: float) -> Late:
        """Nothing bounds the time that a disk takes."""
        return partial(self.execute, ops)

    def keys(self, start: str) -> Iterator[str]:
        with self._reaching() as db:
            found = db.execute("SELECT DISTINCT key FROM rows WHERE key GLOB ?", (f"{start}*",))
            return iter([key for (key,) in found])

    def scrub(self) -> None:
        """Deleted rows are zeroed in the file, but the write-ahead log has their old pages."""
        with self._reaching() as db, self._writing:
            busy, *_ = db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        if busy:
            raise StoreUnavailable(f"another program is still reading {self._path}")

    def close(self) -> None:
        while self._connections:
            self._connections.popitem()[1].close()

    @contextmanager
    def _reaching(self) -> Iterator[sqlite3.Connection]:
        try:
            yield self._connections.get(threading.get_ident()) or self._connect()
        except sqlite3.Error as error:
            raise StoreUnavailable(f"SQLite file {self._path}: {error}") from error

    def _connect(self) -> sqlite3.Connection:
        db = sqlite3.connect(
            self._path, BUSY_TIMEOUT, isolation_level=None, check_same_thread=False
        )
        try:
            (found,) = db.execute("PRAGMA user_version").fetchone()
            if found > FORMAT:
                raise StoreFormatError(found, FORMAT)
            db.executescript("PRAGMA synchronous = FULL; PRAGMA secure_delete = ON;")
            if not found:
                db.executescript(SCHEMA)
        except BaseException:
            db.close()
            raise
        self._connections[threading.get_ident()] = db
        return db


class _Transaction:
    """The operations of backend.py, as methods of the same names."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._sql = db.execute
        self._sql_many = db.executemany
        self._now = time.time()
        self._seq = 0
        self._logged: Counter[int] = Counter()
        self._grown: dict[tuple[int, str], int] = {}

    def run(self, ops: Sequence[Op], writes: bool) -> list[Any]:
        self._sql("BEGIN IMMEDIATE" if writes else "BEGIN")
        if writes:
            self._sweep()
        results = [getattr(self, op[0])(*op[1:]) for op in ops]
        if writes:
            self._settle()
        return results

    def append(
        self,
        bucket: int,
        key: str,
        row: str,
        logged: str,
        cap: int,
        ttl: int,
        once: str,
        once_ttl: int,
        before: int,
    ) -> list[Any] | None:
        if once and self._renew_unless_held(bucket, once, once_ttl):
            return None
        if ttl:
            self._renew(bucket, key, ttl)
        last = f"SELECT body FROM rows WHERE {KEY} ORDER BY seq DESC LIMIT ?"
        earlier = _array(self._sql(last, (bucket, key, before))) if before else []
        seq = self._tick()
        self._sql(
            "INSERT INTO rows VALUES (?, ?, ?, ?), (?, ?, ?, ?)",
            (bucket, key, seq, f"[{seq},{row}", bucket, LOG, seq, f"[{seq},{logged}"),
        )
        self._grown[bucket, key] = cap
        self._logged[bucket] += 1
        return [seq, earlier[::-1]]

    def rows(self, bucket: int, key: str, after: int, limit: int) -> list[Any]:
        if cap := self._grown.pop((bucket, key), 0):
            self._cap(bucket, key, cap)
        query = f"SELECT body FROM rows WHERE {KEY} AND seq > ? ORDER BY seq LIMIT ?"
        found = _array(self._sql(query, (bucket, key, after, limit)))
        return [] if found and self._expired(bucket, key) else found

    def backlog(self, bucket: int) -> int:
        found = self._sql("SELECT events FROM backlogs WHERE bucket = ?", (bucket,)).fetchone()
        return self._logged[bucket] + int(found[0] if found else 0)

    def remove(self, bucket: int, key: str, seqs: Sequence[int]) -> None:
        query = f"DELETE FROM rows WHERE {KEY} AND seq IN (SELECT value FROM json_each(?))"
        removed = self._sql(query, (bucket, key, orjson.dumps(seqs).decode())).rowcount
        self._logged[bucket] -= removed if key == LOG else 0

    def trim(self, bucket: int, through: int, limit: int) -> int:
        oldest = f"SELECT seq FROM rows WHERE {KEY} AND seq <= ? ORDER BY seq LIMIT ?"
        seqs = [seq for (seq,) in self._sql(oldest, (bucket, LOG, through, limit))]
        self.remove(bucket, LOG, seqs)
        return len(seqs)

    def merge(
        self, bucket: int, key: str, values: Sequence[tuple[str, str]], cap: int, ttl: int
    ) -> bool:
        if cap and len(self.fields(bucket, key)) >= cap:
            return False
        if ttl:
            self._renew(bucket, key, ttl)
        else:
            self._sql("REPLACE INTO changes VALUES (?, ?, ?)", (bucket, key, self._tick()))
        self._sql_many(
            "REPLACE INTO fields VALUES (?, ?, ?, ?)", [(bucket, key, *pair) for pair in values]
        )
        return True

    def fields(self, bucket: int, key: str) -> Any:
        (found,) = self._sql(f"{FIELDS} WHERE {KEY}", (bucket, key)).fetchone()
        return {} if found == "{}" or self._expired(bucket, key) else orjson.loads(found)

    def unset(self, bucket: int, key: str, name: str) -> None:
        self._sql(f"DELETE FROM fields WHERE {KEY} AND name = ?", (bucket, key, name))

    def changes(self, bucket: int, after: int, limit: int) -> list[Any]:
        query = f"""
            SELECT seq, key, ({FIELDS} WHERE bucket = changes.bucket AND key = changes.key)
            FROM changes WHERE bucket = ? AND seq > ? ORDER BY seq LIMIT ?"""
        found = self._sql(query, (bucket, after, limit)).fetchall()
        return [[seq, key, orjson.loads(fields)] for seq, key, fields in found]

    def drop(self, bucket: int, key: str) -> None:
        for table in ("rows", "fields", "changes", "expiries"):
            self._sql(f"DELETE FROM {table} WHERE {KEY}", (bucket, key))

    def _settle(self) -> None:
        """Do once what would be slow to do for each operation."""
        for (bucket, key), cap in self._grown.items():
            self._cap(bucket, key, cap)
        backlogs = [(bucket, self.backlog(bucket)) for bucket in self._logged]
        self._sql_many("REPLACE INTO backlogs VALUES (?, ?)", backlogs)
        self._sql("UPDATE clock SET seq = max(seq, ?)", (self._seq,))

    def _cap(self, bucket: int, key: str, cap: int) -> None:
        over = f"SELECT seq FROM rows WHERE {KEY} ORDER BY seq DESC LIMIT 1 OFFSET ?"
        self._sql(f"DELETE FROM rows WHERE {KEY} AND seq <= ({over})", (*(bucket, key) * 2, cap))

    def _tick(self) -> int:
        if not self._seq:
            self._seq = max(self._sql("SELECT seq FROM clock").fetchone()[0], int(self._now * 1e6))
        self._seq += 1
        return self._seq

    def _expiry(self, bucket: int, key: str) -> float | None:
        found = self._sql(f"SELECT at FROM expiries WHERE {KEY}", (bucket, key)).fetchone()
        return float(found[0]) if found else None

    def _expired(self, bucket: int, key: str) -> bool:
        expiry = self._expiry(bucket, key)
        return expiry is not None and expiry <= self._now

    def _renew(self, bucket: int, key: str, ttl: int) -> None:
        if self._expired(bucket, key):
            self.drop(bucket, key)
        self._sql("REPLACE INTO expiries VALUES (?, ?, ?)", (bucket, key, self._now + ttl))

    def _renew_unless_held(self, bucket: int, key: str, ttl: int) -> bool:
        held = (self._expiry(bucket, key) or 0) > self._now
        if not held:
            self._sql("REPLACE INTO expiries VALUES (?, ?, ?)", (bucket, key, self._now + ttl))
        return held

    def _sweep(self) -> None:
        query = "SELECT bucket, key FROM expiries WHERE at <= ? LIMIT ?"
        for bucket, key in self._sql(query, (self._now, SWEEP)).fetchall():
            self.drop(bucket, key)


def _array(bodies: sqlite3.Cursor) -> Any:
    return orjson.loads("[" + ",".join([body for (body,) in bodies.fetchall()]) + "]")
