"""Keeps every call away from a store that is empty, older than it was, or another's."""

from collections.abc import Callable, Container, Iterator, Sequence
from typing import Any

from genet_service.store import backend
from genet_service.store.backend import Backend, Op
from genet_service.store.model import SHARED, Marks, StoreLost

OPS_A_CALL = 1000  # A call blocks the store, so other clients get a turn between calls.
PAGE = 1000


class Guard:
    """Starts each call with a check of the stamp and the clock, in the same atomic step.

    `floors` are sequence numbers that the buckets are known to have reached. The buckets that are
    `refilling` have a stamp that says so, which only a guard that was told of it accepts. Until it
    has an `identity`, a guard checks nothing.
    """

    def __init__(self, on: Backend, identity: str = "", refilling: Container[int] = ()) -> None:
        self.backend, self.identity, self._refilling = on, identity, refilling
        self.floors: dict[int, int] = {}

    def reached(self, marks: Marks) -> None:
        for bucket, seq in marks.items():
            if seq > self.floors.get(bucket, 0):
                self.floors[bucket] = seq

    def execute(self, ops: Sequence[Op]) -> list[Any]:
        results: list[Any] = []
        for start in range(0, len(ops), OPS_A_CALL):
            checks = self._checks(part := ops[start : start + OPS_A_CALL])
            results += _passed(checks, self.backend.execute([*checks, *part]))
        return results

    def read(self, ops: Sequence[Op], patience: float) -> list[Any] | Callable[[], list[Any]]:
        """See `Backend.read`."""
        checks = self._checks(ops)
        results = self.backend.read([*checks, *ops], patience)
        if callable(results):
            return lambda: _passed(checks, results())
        return _passed(checks, results)

    def paged(self, read: Callable[[int, int], Op], after: int = 0) -> Iterator[Any]:
        """Every row that an operation gives past a sequence number, a page at a time."""
        while True:
            (page,) = self.execute([read(after, PAGE)])
            yield from page
            if len(page) < PAGE:
                return
            after = page[-1][0]

    def _checks(self, ops: Sequence[Op]) -> list[Op]:
        """One server keeps or loses all its buckets together, so one of them speaks for it."""
        if not self.identity:
            return []
        buckets = {op[1] for op in ops} if self._refilling or self.backend.sharded else (SHARED,)
        return [
            backend.expect(bucket, self._identity_of(bucket), self.floors.get(bucket, 0))
            for bucket in buckets
        ]

    def _identity_of(self, bucket: int) -> str:
        return being_refilled(self.identity) if bucket in self._refilling else self.identity


def being_refilled(identity: str) -> str:
    return f"{identity}?"


def _passed(checks: Sequence[Op], results: list[Any]) -> list[Any]:
    if not all(results[: len(checks)]):
        raise StoreLost
    return results[len(checks) :]
