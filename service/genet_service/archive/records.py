"""The two small files that tie a models folder to its store."""

from typing import ClassVar, Self

from genet_core.inputs.times import DAY
from genet_core.registry.record import Record
from genet_core.registry.storage import Storage
from genet_service.store.location import SQLITE_FILE


class _File(Record, frozen=True):
    NAME: ClassVar[str]

    identity: str

    @classmethod
    def read(cls, storage: Storage) -> Self | None:
        content = storage.read(cls.NAME)
        return cls.parse(content, f"{cls.NAME} in the models folder") if content else None

    def write(self, storage: Storage) -> None:
        storage.write(self.NAME, self.encode())


class Location(_File, frozen=True):
    """A store's identity and address, without credentials. SQLite lies in the folder itself."""

    NAME = "live.json"
    FORMAT = 2
    format: int = 2

    redis: str | None = None
    prefix: str | None = None
    session_ttl: int = DAY

    @property
    def address(self) -> str:
        if self.redis:
            return f"--redis {self.redis} --redis-prefix {self.prefix}"
        return f"{SQLITE_FILE} (no --redis)"


class Checkpoint(_File, frozen=True):
    """For each bucket of a store, the sequence number through which the archive holds it."""

    NAME = "archive/checkpoint.json"

    through: dict[int, int]
