"""Opening the live state of a models folder, for serving and for everything else."""

import logging
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from genet_core.errors import GenetError
from genet_core.registry.storage import local_path
from genet_core.registry.versions import Versions
from genet_service.archive import pairing
from genet_service.archive.keeper import Keeper
from genet_service.archive.records import Location
from genet_service.archive.refilling import has_archive
from genet_service.store import sqlite
from genet_service.store.location import DEFAULT_PREFIX, open_store, sqlite_file

log = logging.getLogger(__name__)


def prepare_to_serve(versions: Versions, redis: str | None, prefix: str, session_ttl: int) -> None:
    """Make the store whole and this folder's. State that was kept in SQLite moves to Redis."""
    noted = _noted(versions)
    if noted and noted.redis and not redis:
        raise pairing.elsewhere(versions, noted)
    left = _sqlite(versions) if redis and noted and not noted.redis else None
    with closing(Keeper(versions, redis, prefix)) as keeper:
        if left:
            keeper.store.backlog()  # A Redis that is out of reach stops the move before it begins.
            _archive_for_good(versions, left)
        keeper.wait_until_mended()
        if left:
            with closing(open_store(versions.location, None)) as old:
                old.signals.copy_to(keeper.store.signals)
        try:
            keeper.note(session_ttl=session_ttl)
        except OSError as error:
            log.warning("cannot write %s (%s): pass --redis to training", Location.NAME, error)
        else:
            if left:
                sqlite.delete(left)
                log.info("moved the live state from %s to Redis", left)
        keeper.claim()


def open_served(versions: Versions, redis: str | None, prefix: str | None) -> Keeper | None:
    """The live state that training and export must respect, whole; None if there never was any.

    Refuses options that would miss the state that the folder was last served with.
    """
    noted = _noted(versions)
    if noted and bool(noted.redis) != bool(redis):
        raise pairing.elsewhere(versions, noted)
    had_state = noted or pairing.folder_identity(versions) or has_archive(versions.storage)
    if not (had_state or redis):
        return None
    keeper = Keeper(versions, redis, prefix or (noted.prefix if noted else None) or DEFAULT_PREFIX)
    with _closed_on_error(keeper):
        if not had_state and keeper.is_unused():
            keeper.close()
            return None
        keeper.wait_until_mended()
    return keeper


def take_over(versions: Versions, redis: str | None, prefix: str | None) -> Keeper:
    """The store at this address, made the folder's own."""
    keeper = Keeper(versions, redis, prefix or DEFAULT_PREFIX)
    with _closed_on_error(keeper):
        if not (redis or _sqlite(versions)) or keeper.is_unused():
            raise GenetError(f"there is no live state in {keeper.here.address} to take over")
        keeper.take_over()
        keeper.wait_until_mended()
    return keeper


def _noted(versions: Versions) -> Location | None:
    """A SQLite file in the folder is as good as a note of it."""
    return Location.read(versions.storage) or (Location(identity="") if _sqlite(versions) else None)


def _sqlite(versions: Versions) -> Path | None:
    if local_path(versions.location) and (path := sqlite_file(versions.location)).exists():
        return path
    return None


def _archive_for_good(versions: Versions, path: Path) -> None:
    from genet_service.archive.archiving import archive

    if sqlite.is_in_use(path):
        raise GenetError(f"{path} is in use: stop its service before moving to Redis")
    with closing(Keeper(versions, None, DEFAULT_PREFIX)) as keeper:
        keeper.wait_until_mended()
        archive(keeper)


@contextmanager
def _closed_on_error(keeper: Keeper) -> Iterator[None]:
    try:
        yield
    except BaseException:
        keeper.close()
        raise
