"""Each bucket's stamp: whose it is, and whether it is whole.

In every bucket:
    identity    a random name that the models folder shares. It ends in ? during a refill
    trimmed     the sequence number through which the log has left for the archive

In the shared bucket also:
    format
    version     a model version that the store was served with
    folder      the fingerprint of the models folder that was last served with it
    recovery    a random name that changes whenever the store was found lost
"""

import secrets
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from genet_service.store import backend
from genet_service.store.backend import FORMAT, STAMP, Op
from genet_service.store.guard import Guard, being_refilled
from genet_service.store.model import BUCKETS, SHARED, Marks, StoreFormatError

EVERY_BUCKET = range(BUCKETS + 1)
LEASE, LEASE_TTL = "refilling", 60


class Stamp(NamedTuple):
    """`state` is the stored identity, and `identity` that without the sign of a refill."""

    clock: int
    fields: Mapping[str, Any]

    @property
    def state(self) -> str:
        return str(self.fields.get("identity", ""))

    @property
    def identity(self) -> str:
        return self.state.removesuffix(being_refilled(""))


class Stamps:
    def __init__(self, guard: Guard) -> None:
        self._guard, self._backend = guard, guard.backend

    def read(self) -> dict[int, Stamp]:
        """Whoever's they are. Checks the stored format."""
        ops = [op for b in EVERY_BUCKET for op in (backend.clock(b), backend.fields(b, STAMP))]
        found = self._backend.execute(ops)
        stamps = dict(enumerate(map(Stamp, found[::2], found[1::2], strict=True)))
        if (stored := stamps[SHARED].fields.get("format", FORMAT)) > FORMAT:
            raise StoreFormatError(stored, FORMAT)
        return stamps

    def shared(self) -> Mapping[str, Any]:
        fields: Mapping[str, Any] = self._guard.execute([backend.fields(SHARED, STAMP)])[0]
        return fields

    def write(self, fields: Mapping[int, Mapping[str, Any]]) -> None:
        self._guard.execute(_even_if_full([backend.merge(b, STAMP, f) for b, f in fields.items()]))

    def advance(self, past: Marks) -> Marks:
        """Give each of these buckets a new sequence number, past the given one."""
        ops = _even_if_full([backend.advance(bucket, seq) for bucket, seq in past.items()])
        return dict(zip(past, self._guard.execute(ops)[1::2], strict=True))

    def replace(
        self, stamps: Mapping[int, Stamp], states: Mapping[int, str], version: str | None
    ) -> bool:
        """Give buckets new states, unless they have changed since `stamps` were read."""
        checks = [backend.expect(b, stamps[b].state, 0, stamps[b].clock) for b in states]
        writes = [backend.merge(b, STAMP, {"identity": state}) for b, state in states.items()]
        if SHARED in states:
            writes.append(backend.merge(SHARED, STAMP, {"version": version}))
        return all(self._backend.execute([*checks, *writes])[: len(checks)])

    def lease(self) -> bool:
        """Whether no other process has lately begun to refill the store. It only saves work."""
        held = backend.merge(SHARED, LEASE, {"held": True}, cap=1, ttl=LEASE_TTL)
        return bool(self._backend.execute([held])[0])

    def release(self) -> None:
        self._backend.execute([backend.drop(SHARED, LEASE)])

    def note_recovery(self) -> None:
        self.write({SHARED: {"format": FORMAT, "recovery": secrets.token_hex(8)}})

    def reopen(self, buckets: Collection[int]) -> None:
        """End a refill. The shared bucket, which every list reads, opens last."""
        whole = {"identity": self._guard.identity}
        for part in (set(buckets) - {SHARED}, set(buckets) & {SHARED}):
            self.write(dict.fromkeys(part, whole))


def _even_if_full(ops: list[Op]) -> list[Op]:
    """Archiving must work on a full Redis, which lets a script write once it has deleted a key."""
    return [one for op in ops for one in (backend.drop(op[1], "nothing"), op)]
