"""The SQLite back end: one transaction for a whole batch, shared by workers through WAL."""

import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any

from genet_service.store.backend import FORMAT, READS, Late, Op
from genet_service.store.model import StoreFormatError, StoreUnavailable
from genet_service.store.sqlite_ops import SCHEMA, Transaction

BUSY_TIMEOUT = 5.0


class SqliteBackend:
    """Keeps one connection for each calling thread, so that reads do not wait for writes."""

    sharded = False

    def __init__(self, path: Path) -> None:
        self._path = path
        self._inode: int | None = None  # of the file that the connections have open
        self._connections: dict[int, sqlite3.Connection] = {}
        self._writing = threading.Lock()  # SQLite's own lock would make the threads poll

    def execute(self, ops: Sequence[Op]) -> list[Any]:
        writes = any(op[0] not in READS for op in ops)
        with self._reaching() as db, self._writing if writes else nullcontext(), db:
            return Transaction(db).run(ops, writes)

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
        """A deleted file would go on taking writes for as long as it is open."""
        if self._inode is not None and self._inode != _inode(self._path):
            raise StoreUnavailable(
                f"{self._path} was deleted or replaced: restart the service, which refills it"
            )
        try:
            yield self._connections.get(threading.get_ident()) or self._connect()
        except sqlite3.Error as error:
            raise StoreUnavailable(f"SQLite file {self._path}: {error}") from error

    def _connect(self) -> sqlite3.Connection:
        if not self._path.exists():
            delete(self._path, ("-wal", "-shm"))  # Those of a deleted file would spoil a new one.
        db = sqlite3.connect(
            self._path, timeout=BUSY_TIMEOUT, isolation_level=None, check_same_thread=False
        )
        try:
            (found,) = db.execute("PRAGMA user_version").fetchone()
            if found > FORMAT:
                raise StoreFormatError(found, FORMAT)
            db.executescript("PRAGMA synchronous = FULL; PRAGMA secure_delete = ON;")
            if found < FORMAT:
                db.executescript(SCHEMA)
        except BaseException:
            db.close()
            raise
        self._connections[threading.get_ident()], self._inode = db, _inode(self._path)
        return db


def is_in_use(path: Path) -> bool:
    """Whether any program has the file open."""
    with closing(sqlite3.connect(path, timeout=0)) as db:
        try:
            db.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT;")
        except sqlite3.OperationalError:
            return True
    return False


def delete(path: Path, endings: Sequence[str] = ("", "-wal", "-shm")) -> None:
    for ending in endings:
        path.with_name(path.name + ending).unlink(missing_ok=True)


def _inode(path: Path) -> int | None:
    try:
        return path.stat().st_ino
    except FileNotFoundError:
        return None
