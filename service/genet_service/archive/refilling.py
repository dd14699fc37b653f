"""Rebuilding the lost buckets of a store from the models folder."""

import logging
from collections.abc import Collection

from genet_core.registry.storage import Storage
from genet_service.archive.journal import Journal
from genet_service.store import contents
from genet_service.store.guard import Guard
from genet_service.store.model import SHARED, Marks, Removals
from genet_service.store.stamps import Stamps
from genet_service.store.store import Store

RECOUNTED = 200_000  # The live counts are rebuilt from this many of the newest events.

log = logging.getLogger(__name__)


def has_archive(storage: Storage) -> bool:
    return any(name.endswith(".parquet") for name in storage.names("archive"))


def refill(guard: Guard, storage: Storage, lost: Marks, known: Removals, session_ttl: int) -> None:
    """Fill buckets that are stamped as being refilled, move their clocks past `lost`, open them.

    Nothing else can write to them meanwhile. Several processes may do this at once: they write
    the same, and once one has finished, the others get StoreLost.
    """
    store = Store(Guard(guard.backend, guard.identity, refilling=lost))
    stamps, journal = Stamps(store.guard), Journal(storage)
    removals = journal.read(journal.entries()).add(known)
    stamps.advance(lost)
    if has_archive(storage):
        _restore(store, storage, lost.keys(), session_ttl)
    store.put_back(removals)
    stamps.note_recovery()
    stamps.reopen(lost.keys())
    stamps.release()


def _restore(store: Store, storage: Storage, buckets: Collection[int], session_ttl: int) -> None:
    from genet_service.archive.files import Archive

    live, identity = Archive(storage).read(), store.guard.identity
    Stamps(store.guard).advance({b: seq for b, seq in live.marks(identity).items() if b in buckets})
    contents.restore_posted(store, live.posted, buckets)
    contents.restore_events(store, live.by_owner(identity), session_ttl, buckets)
    if SHARED in buckets:
        contents.restore_signals(store, live.newest(identity, RECOUNTED))
    log.warning(
        "the live state was empty or older than the archive, and is refilled from there: "
        "%d events, %d items, %d users",
        len(live.events),
        len(live.posted.items),
        len(live.posted.users),
    )
