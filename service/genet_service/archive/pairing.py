"""Whether a store belongs to a models folder, and what to do where it does not."""

from collections.abc import Mapping
from contextlib import suppress
from hashlib import blake2b

from genet_core.errors import ModelError
from genet_core.registry.versions import Versions
from genet_service.archive.records import Checkpoint, Location
from genet_service.store import migration
from genet_service.store.model import SHARED, StoreUnavailable
from genet_service.store.stamps import Stamp
from genet_service.store.store import Store

TAKE_OVER = "genet archive --take-over"


class Mismatch(StoreUnavailable):
    """A models folder and a store do not belong together."""


def folder_identity(versions: Versions) -> str | None:
    """The identity of the store that the folder has had, if it has had one."""
    if record := Location.read(versions.storage) or Checkpoint.read(versions.storage):
        return record.identity
    for version in reversed(versions.ids()):
        with suppress(ModelError):
            if identity := versions.manifest(version).absorbed.get("store"):
                return str(identity)
    return None


def shared_identity(
    versions: Versions, store: Store, stamps: Mapping[int, Stamp], here: Location
) -> str:
    """The identity that the folder and the store have in common, or are to have."""
    own, stamp = folder_identity(versions), stamps[SHARED]
    if not stamp.identity:
        noted = Location.read(versions.storage)
        if noted and noted.redis and noted.address != here.address:
            raise elsewhere(versions, noted)
        return own or _new_identity(versions)
    if own in (None, stamp.identity) and (
        own
        or not here.redis
        or stamp.fields.get("version") in versions.ids()
        or migration.is_blank(store, stamps)
    ):
        return stamp.identity
    raise anothers(versions, here)


def _new_identity(versions: Versions) -> str:
    """Replicas that start together on an empty store all choose the same."""
    oldest = min(versions.ids(), default=versions.location)
    return blake2b(oldest.encode(), digest_size=8).hexdigest()


def elsewhere(versions: Versions, noted: Location) -> Mismatch:
    move = (
        "To leave that store for an empty one, stop the service, run `genet archive` on it if it "
        f"still exists, and delete {Location.NAME} in the folder, whose archive then fills it"
        if noted.redis
        else "To move to Redis, stop the service and run `genet serve` with --redis"
    )
    return Mismatch(
        f"{versions.location} is served with {noted.address}: use the same here. {move}"
    )


def anothers(versions: Versions, here: Location) -> Mismatch:
    cure = (
        "Give each shop a --redis-prefix of its own"
        if here.redis
        else "Move that file away, and the folder's archive fills a new one"
    )
    return Mismatch(
        f"the live state in {here.address} belongs to another line of models "
        f"than {versions.location}. {cure}. If it is this shop's, use the models folder that it "
        f"was served with, or if that is lost, run `{TAKE_OVER}`"
    )


def behind(versions: Versions) -> Mismatch:
    return Mismatch(
        f"{versions.location} is an older copy of the folder that its live state is served with, "
        f"and lacks events that have moved to that folder's archive: use that one, or if it is "
        f"lost, run `{TAKE_OVER}`"
    )
