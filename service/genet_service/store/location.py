"""Opening a store, and the note in a models folder that says which one it is served with."""

import logging
from pathlib import Path

from genet_core.errors import GenetError
from genet_core.registry.record import Record
from genet_core.registry.storage import is_url, open_storage
from genet_service.store.redis import RedisBackend, public_url
from genet_service.store.sqlite import SqliteBackend
from genet_service.store.store import Store

DEFAULT_PREFIX = "genet"
SQLITE_FILE = "live.sqlite"
NOTE_FILE = "live.json"

log = logging.getLogger(__name__)


class Location(Record, frozen=True):
    """A store's identity and address, without credentials, and the `folder` that was served.

    SQLite has an identity alone, as it lies in the folder and is copied with it.
    """

    identity: str
    redis: str | None = None
    prefix: str | None = None
    folder: str | None = None

    def __str__(self) -> str:
        if self.redis:
            return f"--redis {self.redis} --redis-prefix {self.prefix}"
        return f"its own {SQLITE_FILE} (no --redis)"


def open_store(models: str | Path, redis: str | None, prefix: str = DEFAULT_PREFIX) -> Store:
    """Redis at that URL, or else the SQLite file in the models folder. Connects on first use."""
    if redis:
        return Store(RedisBackend(redis, prefix))
    if is_url(models):
        raise GenetError("models in an object store cannot hold live state: add --redis URL")
    return Store(SqliteBackend(Path(models, SQLITE_FILE)))


def record_location(models: str | Path, redis: str | None, prefix: str, identity: str) -> None:
    """Note which store the folder is served with, so that training and export cannot miss it."""
    location, noted = _location(models, identity, redis, prefix), _noted(models)
    if noted == location:
        return
    if noted and noted.identity != identity:
        log.warning("this is not the live state that was last served, with %s", noted)
    try:
        open_storage(models).write(NOTE_FILE, location.encode())
    except OSError as error:
        log.warning("cannot write %s (%s): always pass --redis to training", NOTE_FILE, error)


def served_store(models: str | Path, redis: str | None, prefix: str | None = None) -> Store | None:
    """The live state that training and export must respect; None if the folder has none.

    Refuses options that would miss the state that the folder was last served with.
    """
    noted = _noted(models)
    if noted and bool(noted.redis) != bool(redis):
        raise _elsewhere(models, noted)
    if not redis and not Path(models, SQLITE_FILE).exists():
        return None
    prefix = prefix or (noted.prefix if noted else None) or DEFAULT_PREFIX
    store = open_store(models, redis, prefix)
    identity = store.identity
    here = _location(models, identity, redis, prefix) if noted else None
    if noted and noted.identity != identity and str(noted) != str(here):
        store.close()
        raise _elsewhere(models, noted)
    return store


def is_served(models: str | Path) -> bool:
    """Whether this very folder was served with its store, and is not a copy of the one that was."""
    noted = _noted(models)
    return noted is not None and noted.folder in (None, open_storage(models).identity())


def _location(models: str | Path, identity: str, redis: str | None, prefix: str) -> Location:
    if not redis:
        return Location(identity=identity)
    folder = open_storage(models).identity()
    return Location(identity=identity, redis=public_url(redis), prefix=prefix, folder=folder)


def _noted(models: str | Path) -> Location | None:
    content = open_storage(models).read(NOTE_FILE)
    return Location.parse(content, f"{models}/{NOTE_FILE}") if content else None


def _elsewhere(models: str | Path, noted: Location) -> GenetError:
    return GenetError(
        f"{models} is served with {noted}, which holds its erased users and hidden items: "
        f"use the same here, or delete {NOTE_FILE} there if that state is gone for good"
    )
