"""The narrow interface that Redis and SQLite implement. All other logic lives above it.

Keys are spread over buckets. A key holds either *rows*, JSON arrays that each start with a
sequence number, or *fields*, a JSON object. Sequence numbers rise within a bucket and never fall
behind the store's clock in microseconds, so that none is reused after a failover or a data loss.

An operation is a tuple of its name, its bucket and its arguments, made by a function below.
"""

import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Protocol

import orjson

from genet_service.store.model import BUCKETS

FORMAT = 2
LOG = "log"  # each bucket's events that wait to be archived
STAMP = "store"  # each bucket's fields that say whose it is
READS = frozenset({"expect", "clock", "rows", "backlog", "fields", "changes"})

Op = tuple[Any, ...]
Late = Callable[[], list[Any]]
"""Waits for results that did not come at once."""


class Backend(Protocol):
    @property
    def sharded(self) -> bool:
        """Whether the buckets lie on several servers, each of which can lose its own."""

    def execute(self, ops: Sequence[Op]) -> list[Any]:
        """Apply each operation atomically, in order within a bucket; one result for each.

        Raises StoreUnavailable, after which any of them may have applied. Thread-safe.
        """

    def read(self, ops: Sequence[Op], patience: float) -> list[Any] | Late:
        """`execute` for operations that write nothing, blocking for about `patience` at most.

        One call at a time, which lasts until the `Late` that it may give has been called.
        """

    def keys(self, start: str) -> Iterator[str]:
        """The keys of rows that start with this plain word, in any order, perhaps twice."""

    def scrub(self) -> None:
        """Leave no copy on disk of what was deleted, as far as the back end can."""

    def close(self) -> None: ...


def bucket_of(key: str) -> int:
    return zlib.crc32(key.encode()) % BUCKETS


def expect(bucket: int, identity: str, lowest: int, highest: int = -1) -> Op:
    """Gives whether the bucket has this identity, and its clock is in this range.

    If not, the operations that follow in the bucket do nothing. A bucket without a stamp has the
    empty identity, and a `highest` of -1 means no limit.
    """
    return "expect", bucket, f'"{identity}"', lowest, highest


def clock(bucket: int) -> Op:
    """Gives the last sequence number, or 0."""
    return "clock", bucket


def advance(bucket: int, past: int = 0) -> Op:
    """Gives a new sequence number, higher than `past`."""
    return "advance", bucket, past


def append(
    bucket: int,
    key: str,
    row: Sequence[Any],
    logged: Sequence[Any] | None,
    *,
    cap: int,
    ttl: int,
    unless: Sequence[str],
    mark_ttl: int,
    before: int,
) -> Op:
    """Add `row` to the key, which keeps its last `cap` rows, and any `logged` to the bucket's log.

    Gives `[seq, the `before` rows that preceded it]`, or None and does nothing if any of `unless`
    is marked. Otherwise it marks the first of them. A `ttl` of 0 means for ever.
    """
    tails = orjson.dumps(row)[1:].decode(), orjson.dumps(logged)[1:].decode() if logged else ""
    return "append", bucket, key, *tails, cap, ttl, unless, mark_ttl, before


def push(bucket: int, key: str, row: Sequence[Any], unless: str = "", mark_ttl: int = 0) -> Op:
    """Add a row under a new sequence number, unless `unless` is marked, as it then will be."""
    return "push", bucket, key, orjson.dumps([*row])[1:].decode(), unless, mark_ttl


def mark(bucket: int, key: str, ttl: int) -> Op:
    """Mark a key that holds nothing else, for so many seconds."""
    return "mark", bucket, key, ttl


def insert(
    bucket: int, key: str, given: Sequence[Sequence[Any]], cap: int = 2**31, ttl: int = 0
) -> Op:
    """Put rows in the key under the sequence numbers that they start with."""
    bodies = [(row[0], orjson.dumps(row).decode()) for row in given]
    return "insert", bucket, key, bodies, cap, ttl


def rows(bucket: int, key: str, after: int, limit: int) -> Op:
    """Gives the first `limit` rows past the sequence number `after`."""
    return "rows", bucket, key, after, limit


def backlog(bucket: int) -> Op:
    """Gives the number of rows in the bucket's log."""
    return "backlog", bucket


def remove(bucket: int, key: str, seqs: Sequence[int]) -> Op:
    """Delete the rows with these sequence numbers."""
    return "remove", bucket, key, seqs


def trim(bucket: int, key: str, through: int, limit: int) -> Op:
    """Delete up to `limit` rows, through that sequence number. Gives how many."""
    return "trim", bucket, key, through, limit


def merge(
    bucket: int,
    key: str,
    values: Mapping[str, Any],
    *,
    cap: int = 0,
    ttl: int = 0,
    rising: str = "",
) -> Op:
    """Set these fields. Gives whether it did.

    It does not if the key already has `cap` fields, or a higher number in the field `rising`.
    A key that does not expire is listed by `changes`, under a new sequence number.
    """
    return "merge", bucket, key, _pairs(values), cap, ttl, rising, values.get(rising, 0)


def settle(bucket: int, key: str, values: Mapping[str, Any], cap: int) -> Op:
    """`merge` the fields that the key lacks, unless that passes `cap`. A cap of 0 is none."""
    return "settle", bucket, key, _pairs(values), cap


def keep(bucket: int, key: str, beside: str) -> Op:
    """If the key `beside` exists, stop this one from expiring, and list it in `changes`."""
    return "keep", bucket, key, beside


def fields(bucket: int, key: str) -> Op:
    """Gives the key's fields."""
    return "fields", bucket, key


def unset(bucket: int, key: str, name: str) -> Op:
    """Delete one field."""
    return "unset", bucket, key, name


def changes(bucket: int, after: int, limit: int) -> Op:
    """Gives `[seq, key, fields]` of the first `limit` keys whose last merge came past `after`."""
    return "changes", bucket, after, limit


def drop(bucket: int, key: str) -> Op:
    """Delete the key."""
    return "drop", bucket, key


def _pairs(values: Mapping[str, Any]) -> list[tuple[str, str]]:
    return [(name, orjson.dumps(value).decode()) for name, value in values.items()]
