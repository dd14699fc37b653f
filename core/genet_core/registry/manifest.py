"""The record that makes a folder of arrays a model version."""

import hashlib
from datetime import datetime
from pathlib import Path
from typing import Any, ClassVar

from pydantic import Field

from genet_core.errors import ModelError
from genet_core.registry.record import Record

MANIFEST = "manifest.json"


class Manifest(Record, frozen=True):
    """What a version holds and how it was made.

    `checksums` gives the SHA-256 of each file. `absorbed` is the live store's own record of which
    of its events the model has learnt. `accepted` and `reason` are the verdict of validation,
    and `judged_against` the version that was served then. A version that is `held` was to wait for
    someone to promote it.
    """

    FORMAT: ClassVar[int] = 2  # rises with the model's, so that an older GENET stops here
    format: int = FORMAT

    version: str
    created: datetime
    checksums: dict[str, str]
    settings: dict[str, Any] = Field(default_factory=dict)
    summary: dict[str, int] = Field(default_factory=dict)
    absorbed: dict[str, Any] = Field(default_factory=dict)
    accepted: bool = True
    reason: str = ""
    judged_against: str | None = None
    held: bool = False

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
