"""Copying the live state to the archive, after which its events can leave the store's log."""

from collections.abc import Container
from itertools import chain
from typing import Any, NamedTuple

from genet_service.archive import pairing
from genet_service.archive.files import Archive
from genet_service.archive.keeper import Keeper
from genet_service.archive.records import Checkpoint, Location
from genet_service.archive.tables import Live, as_table
from genet_service.store import contents
from genet_service.store.model import BUCKETS, Marks
from genet_service.store.stamps import EVERY_BUCKET, Stamps


class Archived(NamedTuple):
    """The archive holds `live`, which has every event of the store up to `through`."""

    live: Live
    identity: str
    through: Marks
    added: int
    trimmed: bool

    def absorbed(self, user_ids: Container[str]) -> dict[str, Any]:
        """What a manifest records of a model with these users that has learnt all this.

        `returned` are the erasures of those users who have come back since.
        """
        erased = self.live.posted.removals.erased
        return {
            "store": self.identity,
            "through": {str(bucket): seq for bucket, seq in self.through.items()},
            "returned": {id_: seq for id_, seq in erased.items() if id_ in user_ids},
        }


def archive(keeper: Keeper, taking_over: bool = False) -> Archived:
    """A run that is killed at any point loses nothing, and can be repeated.

    When `taking_over`, events that left the log for a lost archive are taken from the histories.
    """
    store, storage = keeper.store, keeper.versions.storage
    if not taking_over and keeper.is_behind():
        raise pairing.behind(keeper.versions)
    entries = keeper.journal.entries()
    store.put_back(keeper.journal.read(entries))
    stamps, identity = Stamps(store.guard), store.guard.identity
    served = keeper.is_served()
    cut = stamps.advance(dict.fromkeys(EVERY_BUCKET, 0))
    store.guard.reached(cut)
    posted = contents.posted(store)
    events = chain(store.events(), contents.histories(store) if taking_over else ())
    live, added = Archive(storage).add(Live(as_table(identity, events, cut), posted))
    reached = keeper.archived()
    through = {bucket: max(seq, reached.get(bucket, 0)) for bucket, seq in cut.items()}
    Checkpoint(identity=identity, through=through).write(storage)
    if Location.read(storage) is None:
        keeper.note()
    store.put_back(live.posted.removals)
    logs = {bucket: cut[bucket] for bucket in range(BUCKETS)}
    if served:
        stamps.write({bucket: {"trimmed": seq} for bucket, seq in logs.items()})
        contents.trim(store, logs)
    keeper.journal.remove(entries)
    return Archived(live.up_to(identity, logs), identity, logs, added, served)


def everything_sent(keeper: Keeper) -> Live:
    """Writes nothing. The store is read first, so what is trimmed meanwhile is in the archive."""
    store = keeper.store
    waiting = Live(as_table(store.guard.identity, store.events()), contents.posted(store))
    return Archive(keeper.versions.storage).read().followed_by(waiting)
