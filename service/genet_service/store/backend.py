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

FORMAT = 1
BUCKETS = 64
SHARED = BUCKETS  # the extra bucket that every worker follows: items and erasures
LOG = "log"  # each bucket's events that wait to be archived
WRITES = frozenset({"append", "remove", "trim", "merge", "unset", "drop"})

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


def append(
    key: str,
    row: Sequence[Any],
    logged: Sequence[Any],
    *,
    cap: int,
    ttl: int,
    once: str,
    once_ttl: int,
    before: int,
) -> Op:
    """Add `row` to the key, which keeps its last `cap` rows, and `logged` to the bucket's log.

    Gives `[seq, the `before` rows that preceded it]`, or None and does nothing if the same
    non-empty `once` was seen in the last `once_ttl` seconds. A `ttl` of 0 means for ever.
    """
    tails = orjson.dumps(row)[1:].decode(), orjson.dumps(logged)[1:].decode()
    return "append", bucket_of(key), key, *tails, cap, ttl, once, once_ttl, before


def rows(bucket: int, key: str, after: int, limit: int) -> Op:
    """Gives the first `limit` rows past the sequence number `after`."""
    return "rows", bucket, key, after, limit


def backlog(bucket: int) -> Op:
    """Gives the number of rows in the bucket's log."""
    return "backlog", bucket


def remove(bucket: int, key: str, seqs: Sequence[int]) -> Op:
    """Delete the rows with these sequence numbers."""
    return "remove", bucket, key, seqs


def trim(bucket: int, through: int, limit: int) -> Op:
    """Delete up to `limit` of the log's rows, through that sequence number. Gives how many."""
    return "trim", bucket, through, limit


def merge(bucket: int, key: str, values: Mapping[str, Any], *, cap: int = 0, ttl: int = 0) -> Op:
    """Set these fields, unless the key already has `cap` of them. Gives whether it did.

    A key that does not expire is listed by `changes`, under a new sequence number.
    """
    pairs = [(name, orjson.dumps(value).decode()) for name, value in values.items()]
    return "merge", bucket, key, pairs, cap, ttl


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
