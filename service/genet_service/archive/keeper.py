"""Keeps a store whole, and its own models folder's."""

import logging
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from genet_core.registry.versions import Versions
from genet_service.archive import pairing
from genet_service.archive.journal import Journal
from genet_service.archive.records import Checkpoint, Location
from genet_service.archive.refilling import has_archive, refill
from genet_service.store import migration
from genet_service.store.guard import Guard, being_refilled
from genet_service.store.location import open_store
from genet_service.store.model import SHARED, Marks, Removals, StoreLost
from genet_service.store.redis import public_url
from genet_service.store.stamps import Stamp, Stamps
from genet_service.store.store import Store

LOOK_AGAIN = 0.2  # seconds between looks at a store that another process is refilling

log = logging.getLogger(__name__)


class Keeper:
    """`recovery` changes whenever the store was found lost, by any process."""

    def __init__(self, versions: Versions, redis: str | None, prefix: str) -> None:
        self.versions, self.journal = versions, Journal(versions.storage)
        self.store = open_store(versions.location, redis, prefix)
        self.here = Location(identity="")
        if redis:
            self.here = Location(identity="", redis=public_url(redis), prefix=prefix)
        self.recovery: str | None = None
        self._guard, self._storage = self.store.guard, versions.storage
        self._stamps = Stamps(self._guard)
        self._claimed: tuple[str | None, str | None] | None = None
        self._mending = threading.Lock()

    def close(self) -> None:
        self.store.close()

    def mend(
        self, known: Removals | None = None, absorbed: Mapping[str, Any] | None = None
    ) -> None:
        """Refill a store that is empty or older than the archive, and put back what was removed.

        `known` are the removals that the caller has seen, and `absorbed` what a model has learnt.
        Raises Mismatch if the store is another's, and StoreLost while another process refills it.
        """
        with self._mending:
            known = known or Removals()
            stamps = self._whole(known)
            self._guard.reached(self.store.marks(absorbed))
            recovery = stamps[SHARED].fields.get("recovery", "")
            if any(stamps[b].clock < seq for b, seq in dict(self._guard.floors).items()):
                recovery = self._overtake() or recovery
            if recovery != self.recovery:
                self.store.put_back(self.journal.read(self.journal.entries()).add(known))
                self.recovery = recovery

    def wait_until_mended(
        self, known: Removals | None = None, absorbed: Mapping[str, Any] | None = None
    ) -> None:
        while True:
            with suppress(StoreLost):
                return self.mend(known, absorbed)
            time.sleep(LOOK_AGAIN)

    def take_over(self) -> None:
        """Make the store this folder's, whoever's it was."""
        self._guard.identity = max(stamp.identity for stamp in self._stamps.read().values())
        self.note()

    def is_unused(self) -> bool:
        return not any(stamp.state for stamp in self._stamps.read().values())

    def note(self, **details: Any) -> None:
        """Write down in the folder which store it has, so that no command can miss it."""
        location = self.here.model_copy(update={"identity": self._guard.identity, **details})
        if location != Location.read(self._storage):
            location.write(self._storage)

    def claim(self) -> None:
        """Tell the store that this very folder is served, so that only its archiving trims."""
        folder = self._storage.fingerprint(Location.NAME)
        if self._claimed != (folder, self.recovery):
            if not self.is_behind():
                served = {"folder": folder, "version": self.versions.current()}
                self._stamps.write({SHARED: served})
            self._claimed = folder, self.recovery

    def is_served(self) -> bool:
        """Whether this folder is the one that was served, and not a copy of it."""
        folder = self._storage.fingerprint(Location.NAME)
        return not self.here.redis or (
            bool(folder) and self._stamps.shared().get("folder") == folder
        )

    def is_behind(self) -> bool:
        """Whether events have left the store's log for an archive that is not this one."""
        stamps, archived = self._stamps.read(), self.archived()
        return any(s.fields.get("trimmed", 0) > archived.get(b, 0) for b, s in stamps.items())

    def archived(self) -> Marks:
        return _through(Checkpoint.read(self._storage), self._guard.identity)

    def _whole(self, known: Removals) -> dict[int, Stamp]:
        """The checkpoint is read first, so that a sound store is never behind it."""
        while True:
            checkpoint, stamps = Checkpoint.read(self._storage), self._stamps.read()
            identity = self._identity(stamps)
            archived = _through(checkpoint, identity)
            if migration.is_due(stamps):
                archived = archived or self._checkpoint_old_archive(known)
                if not migration.stamp_buckets(self.store, stamps, archived):
                    continue
                stamps = self._stamps.read()
            lost = {
                bucket: max(archived.get(bucket, 0), self._guard.floors.get(bucket, 0))
                for bucket, stamp in stamps.items()
                if stamp.state != identity or stamp.clock < archived.get(bucket, 0)
            }
            if migration.is_due(stamps):
                self._migrate(lost)
            if lost:
                self._refill(stamps, lost, known)
            elif not migration.is_due(stamps):
                self._guard.reached(archived)
                return stamps

    def _identity(self, stamps: Mapping[int, Stamp]) -> str:
        if not (identity := self._guard.identity):
            identity = pairing.shared_identity(self.versions, self.store, stamps, self.here)
        if any(stamp.identity not in ("", identity) for stamp in stamps.values()):
            raise pairing.anothers(self.versions, self.here)
        self._guard.identity = identity
        return identity

    def _refill(self, stamps: Mapping[int, Stamp], lost: Marks, known: Removals) -> None:
        state = being_refilled(self._guard.identity)
        closed = {bucket: state for bucket in lost if stamps[bucket].state != state}
        if closed and not self._stamps.replace(stamps, closed, self.versions.current()):
            return
        if not self._stamps.lease():
            raise StoreLost
        try:
            noted = Location.read(self._storage) or self.here
            refill(self._guard, self._storage, lost, known, noted.session_ttl)
        finally:
            self._stamps.release()

    def _overtake(self) -> str | None:
        """Move clocks past numbers that the store has lost, and have every worker look again."""
        floors, stamps = dict(self._guard.floors), self._stamps.read()
        if not (lost := {b: seq for b, seq in floors.items() if stamps[b].clock < seq}):
            return None
        log.warning("the live state has lost its newest writes: putting back what was removed")
        unchecked = Stamps(Guard(self._guard.backend, self._guard.identity))
        unchecked.note_recovery()
        unchecked.advance(lost)
        return str(self._stamps.shared()["recovery"])

    def _checkpoint_old_archive(self, known: Removals) -> Marks:
        """An archive of format 1 has no checkpoint, and may know erasures that the store lost."""
        if not has_archive(self._storage):
            return {}
        from genet_service.archive.files import Archive

        live = Archive(self._storage).read()
        known.add(live.posted.removals)
        marks = live.marks(identity := self._guard.identity)
        with suppress(OSError):
            Checkpoint(identity=identity, through=marks).write(self._storage)
        return marks

    def _migrate(self, lost: Marks) -> None:
        store = Store(Guard(self._guard.backend, self._guard.identity, refilling=lost))
        if removals := migration.complete(store):
            with suppress(OSError):
                self.journal.add(removals)
        migration.conclude(store, self.versions.current())


def _through(checkpoint: Checkpoint | None, identity: str) -> Marks:
    return checkpoint.through if checkpoint and checkpoint.identity == identity else {}
