"""Opening a store by its address."""

from pathlib import Path

from genet_core.errors import GenetError
from genet_core.registry.storage import local_path
from genet_service.store.guard import Guard
from genet_service.store.redis import RedisBackend
from genet_service.store.sqlite import SqliteBackend
from genet_service.store.store import Store

DEFAULT_PREFIX = "genet"
SQLITE_FILE = "live.sqlite"


def open_store(models: str | Path, redis: str | None, prefix: str = DEFAULT_PREFIX) -> Store:
    """Redis at that URL, or else the SQLite file in the models folder. Connects on first use.

    It is not yet known to be that folder's, or whole: a `Keeper` sees to both.
    """
    return Store(
        Guard(RedisBackend(redis, prefix) if redis else SqliteBackend(sqlite_file(models)))
    )


def sqlite_file(models: str | Path) -> Path:
    if (folder := local_path(models)) is None:
        raise GenetError("models in an object store cannot hold live state: add --redis URL")
    return folder / SQLITE_FILE
