"""The record that makes a folder of arrays a model version."""

import hashlib
from datetime import datetime
from pathlib import Path
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ValidationError

from genet_core.errors import ModelError

MANIFEST = "manifest.json"


class _Stamp(BaseModel):
    format: int


class Record(BaseModel, frozen=True):
    """A JSON file of the models folder. One of a newer format is refused before it is read."""

    FORMAT: ClassVar[int] = 1
    format: int = 1

    @classmethod
    def parse(cls, content: bytes, name: str) -> Self:
        try:
            if (found := _Stamp.model_validate_json(content).format) > cls.FORMAT:
                raise ModelError(
                    f"{name} has format {found}, and this GENET reads format {cls.FORMAT}: "
                    "upgrade genet-recommender"
                )
            return cls.model_validate_json(content)
        except ValidationError as error:
            raise ModelError(f"{name} is damaged: {error.errors()[0]['msg']}") from error

    def encode(self) -> bytes:
        return self.model_dump_json(indent=2).encode()


class Manifest(Record, frozen=True):
    """What a version holds and how it was made.

    `checksums` gives the SHA-256 of each file. `absorbed` is the live store's own record of which
    of its events the model has learnt. `accepted` and `reason` are the verdict of validation.
    """

    version: str
    created: datetime
    checksums: dict[str, str]
    settings: dict[str, Any] = {}
    summary: dict[str, int] = {}
    absorbed: dict[str, Any] = {}
    accepted: bool = True
    reason: str = ""

    def verify(self, folder: Path) -> None:
        """Raise ModelError unless the folder holds every file as it was published."""
        for name, expected in self.checksums.items():
            if not (folder / name).is_file():
                raise ModelError(f"version {self.version} is damaged: {name} is missing")
            if _checksum(folder / name) != expected:
                raise ModelError(f"version {self.version} is damaged: {name} fails its checksum")


def checksums(folder: Path) -> dict[str, str]:
    return {path.name: _checksum(path) for path in sorted(folder.iterdir())}


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
