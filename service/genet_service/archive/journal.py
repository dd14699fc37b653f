"""Hidden flags and erasures reach the models folder as they are made, a small file at a time."""

import secrets
from datetime import UTC, datetime

from genet_core.registry.record import Record
from genet_core.registry.storage import Storage
from genet_core.registry.versions import ID_FORMAT
from genet_service.store.model import Flag, Removals

FOLDER = "archive/journal"


class Entry(Record, frozen=True):
    flags: dict[str, Flag]
    erased: dict[str, int]


class Journal:
    def __init__(self, storage: Storage) -> None:
        self._storage = storage

    def add(self, removals: Removals) -> None:
        name = f"{datetime.now(UTC):{ID_FORMAT}}-{secrets.token_hex(4)}.json"
        entry = Entry(flags=removals.flags, erased=removals.erased)
        self._storage.write(f"{FOLDER}/{name}", entry.encode())

    def entries(self) -> list[str]:
        return [f"{FOLDER}/{name}" for name in self._storage.names(FOLDER) if name[0] != "."]

    def read(self, entries: list[str]) -> Removals:
        """An entry that has gone since it was listed is in the archive."""
        removals = Removals()
        for name in entries:
            if content := self._storage.read(name):
                entry = Entry.parse(content, f"{name} in the models folder")
                removals.add(Removals(entry.flags, entry.erased))
        return removals

    def remove(self, entries: list[str]) -> None:
        for name in entries:
            self._storage.remove(name)
