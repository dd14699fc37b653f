"""Brings a store of format 1 up to date.

That format had one stamp, in the shared bucket, no kinds, and tombstones and hidden flags without
sequence numbers. Every step here is safe to repeat, and the format is raised last.
"""

from collections.abc import Mapping

from genet_service.store import contents, layout
from genet_service.store.backend import FORMAT
from genet_service.store.guard import being_refilled
from genet_service.store.model import SHARED, Marks, Removals
from genet_service.store.posted import Posted
from genet_service.store.stamps import Stamp, Stamps
from genet_service.store.store import Store


def is_due(stamps: Mapping[int, Stamp]) -> bool:
    return bool(stamps[SHARED].fields.get("format", FORMAT) < FORMAT)


def is_blank(store: Store, stamps: Mapping[int, Stamp]) -> bool:
    """Training stamped a store of format 1 even if nothing had been sent to it."""
    written = any(stamp.clock for bucket, stamp in stamps.items() if bucket != SHARED)
    return is_due(stamps) and not written and contents.posted(store) == Posted()


def stamp_buckets(store: Store, stamps: Mapping[int, Stamp], archived: Marks) -> bool:
    """A bucket that is older than the archive is left to be refilled. False if one has changed."""
    identity = store.guard.identity
    states = {
        bucket: identity if stamp.clock >= archived.get(bucket, 0) else being_refilled(identity)
        for bucket, stamp in stamps.items()
        if not stamp.state
    }
    return not states or Stamps(store.guard).replace(stamps, states, version=None)


def complete(store: Store) -> Removals:
    """Add what the format lacked. Gives the removals, of which the archive had only a part."""
    posted = contents.posted(store)
    store.guard.execute([layout.write_tombstone(*pair) for pair in posted.removals.erased.items()])
    for side in posted.kinds:
        store.settle(side, posted.settled_kinds(side), limited=False)
    return posted.removals


def conclude(store: Store, version: str | None) -> None:
    Stamps(store.guard).write({SHARED: {"format": FORMAT, "version": version}})
