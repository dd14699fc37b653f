"""The operations of backend.py in SQL, as redis.lua has them in Lua."""

import sqlite3
import time
from collections import Counter
from collections.abc import Sequence
from typing import Any

import orjson

from genet_service.store.backend import FORMAT, LOG, STAMP, Op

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
INSERT_ROW = "INSERT INTO rows VALUES (?, ?, ?, ?)"
# json_group_object would cut a name off at a NUL.
FIELDS = """
    SELECT '{' || coalesce(group_concat(json_quote(name) || ':' || value), '') || '}' FROM fields"""


class Transaction:
    """The operations of backend.py, as methods of the same names."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._sql = db.execute
        self._sql_many = db.executemany
        self._now = time.time()
        self._seq = 0
        self._halted = False
        self._logged: Counter[int] = Counter()
        self._grown: dict[tuple[int, str], int] = {}

    def run(self, ops: Sequence[Op], writes: bool) -> list[Any]:
        self._sql("BEGIN IMMEDIATE" if writes else "BEGIN")
        if writes:
            self._sweep()
        results = [None if self._halted else getattr(self, op[0])(*op[1:]) for op in ops]
        if writes:
            self._finish()
        return results

    def expect(self, bucket: int, identity: str, lowest: int, highest: int) -> bool:
        clock, found = self.clock(bucket), self._field(bucket, STAMP, "identity") or '""'
        self._halted = found != identity or clock < lowest or 0 <= highest < clock
        return not self._halted

    def clock(self, bucket: int) -> int:
        """The buckets share one clock, which moves when the transaction ends."""
        return int(self._sql("SELECT seq FROM clock").fetchone()[0])

    def advance(self, bucket: int, past: int = 0) -> int:
        if not self._seq:
            self._seq = max(self.clock(bucket), int(self._now * 1e6))
        self._seq = max(self._seq, past) + 1
        return self._seq

    def append(
        self,
        bucket: int,
        key: str,
        row: str,
        logged: str,
        cap: int,
        ttl: int,
        unless: Sequence[str],
        mark_ttl: int,
        before: int,
    ) -> list[Any] | None:
        if unless:
            if any((self._expiry(bucket, mark) or 0) > self._now for mark in unless):
                return None
            self.mark(bucket, unless[0], mark_ttl)
        if ttl:
            self._renew(bucket, key, ttl)
        last = f"SELECT body FROM rows WHERE {KEY} ORDER BY seq DESC LIMIT ?"
        earlier = _array(self._sql(last, (bucket, key, before))) if before else []
        seq = self.advance(bucket)
        self._sql(INSERT_ROW, (bucket, key, seq, f"[{seq},{row}"))
        self._grown[bucket, key] = cap
        if logged:
            self._sql(INSERT_ROW, (bucket, LOG, seq, f"[{seq},{logged}"))
            self._logged[bucket] += 1
        return [seq, earlier[::-1]]

    def push(self, bucket: int, key: str, row: str, unless: str, mark_ttl: int) -> None:
        if unless:
            if (self._expiry(bucket, unless) or 0) > self._now:
                return
            self.mark(bucket, unless, mark_ttl)
        seq = self.advance(bucket)
        self._sql(INSERT_ROW, (bucket, key, seq, f"[{seq},{row}"))

    def mark(self, bucket: int, key: str, ttl: int) -> None:
        self._sql("REPLACE INTO expiries VALUES (?, ?, ?)", (bucket, key, self._now + ttl))

    def insert(
        self, bucket: int, key: str, rows: Sequence[tuple[int, str]], cap: int, ttl: int
    ) -> None:
        if ttl:
            self._renew(bucket, key, ttl)
        self._sql_many("REPLACE INTO rows VALUES (?, ?, ?, ?)", [(bucket, key, *r) for r in rows])
        self._grown[bucket, key] = cap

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

    def trim(self, bucket: int, key: str, through: int, limit: int) -> int:
        oldest = f"SELECT seq FROM rows WHERE {KEY} AND seq <= ? ORDER BY seq LIMIT ?"
        seqs = [seq for (seq,) in self._sql(oldest, (bucket, key, through, limit))]
        self.remove(bucket, key, seqs)
        return len(seqs)

    def merge(
        self,
        bucket: int,
        key: str,
        values: Sequence[tuple[str, str]],
        cap: int = 0,
        ttl: int = 0,
        rising: str = "",
        height: int = 0,
    ) -> bool:
        if cap and len(self.fields(bucket, key)) >= cap:
            return False
        if rising and int(self._field(bucket, key, rising) or 0) > height:
            return False
        if ttl:
            self._renew(bucket, key, ttl)
        else:
            self._list(bucket, key)
        self._sql_many(
            "REPLACE INTO fields VALUES (?, ?, ?, ?)", [(bucket, key, *pair) for pair in values]
        )
        return True

    def settle(self, bucket: int, key: str, values: Sequence[tuple[str, str]], cap: int) -> bool:
        held = self.fields(bucket, key)
        if not (lacking := [pair for pair in values if pair[0] not in held]):
            return True
        return not 0 < cap < len(held) + len(lacking) and self.merge(bucket, key, lacking)

    def keep(self, bucket: int, key: str, beside: str) -> None:
        if (self._expiry(bucket, key) or 0) > self._now and self.fields(bucket, beside):
            self._sql(f"DELETE FROM expiries WHERE {KEY}", (bucket, key))
            self._list(bucket, key)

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

    def _finish(self) -> None:
        """Do once what would be slow to do for each operation."""
        for (bucket, key), cap in self._grown.items():
            self._cap(bucket, key, cap)
        backlogs = [(bucket, self.backlog(bucket)) for bucket in self._logged]
        self._sql_many("REPLACE INTO backlogs VALUES (?, ?)", backlogs)
        self._sql("UPDATE clock SET seq = max(seq, ?)", (self._seq,))

    def _cap(self, bucket: int, key: str, cap: int) -> None:
        over = f"SELECT seq FROM rows WHERE {KEY} ORDER BY seq DESC LIMIT 1 OFFSET ?"
        self._sql(f"DELETE FROM rows WHERE {KEY} AND seq <= ({over})", (*(bucket, key) * 2, cap))

    def _list(self, bucket: int, key: str) -> None:
        self._sql("REPLACE INTO changes VALUES (?, ?, ?)", (bucket, key, self.advance(bucket)))

    def _field(self, bucket: int, key: str, name: str) -> str | None:
        query = f"SELECT value FROM fields WHERE {KEY} AND name = ?"
        found = self._sql(query, (bucket, key, name)).fetchone()
        return str(found[0]) if found else None

    def _expiry(self, bucket: int, key: str) -> float | None:
        found = self._sql(f"SELECT at FROM expiries WHERE {KEY}", (bucket, key)).fetchone()
        return float(found[0]) if found else None

    def _expired(self, bucket: int, key: str) -> bool:
        expiry = self._expiry(bucket, key)
        return expiry is not None and expiry <= self._now

    def _renew(self, bucket: int, key: str, ttl: int) -> None:
        if self._expired(bucket, key):
            self.drop(bucket, key)
        self.mark(bucket, key, ttl)

    def _sweep(self) -> None:
        query = "SELECT bucket, key FROM expiries WHERE at <= ? LIMIT ?"
        for bucket, key in self._sql(query, (self._now, SWEEP)).fetchall():
            self.drop(bucket, key)


def _array(bodies: sqlite3.Cursor) -> Any:
    return orjson.loads("[" + ",".join([body for (body,) in bodies.fetchall()]) + "]")
