"""The models folder: immutable versions, and a pointer to the one that is served.

    current.json        the current version, and those that were current before it
    versions/ID/        a manifest beside the files that it lists

Nothing in it names its own location, so it can be moved or copied.
"""

import re
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

from genet_core.errors import ModelError
from genet_core.registry.manifest import MANIFEST, Manifest, checksums
from genet_core.registry.record import Record
from genet_core.registry.storage import open_storage

POINTER = "current.json"
ID_FORMAT = "%Y%m%d-%H%M%S-%f"
ID_PATTERN = re.compile(r"\d{8}-\d{6}-\d{6}")
ABANDONED_AFTER = timedelta(hours=6)


class Pointer(Record, frozen=True):
    """`promoted` ends with the current version; rolling back drops its last entry."""

    promoted: tuple[str, ...] = ()


class Version(NamedTuple):
    """A verified version on local disk."""

    folder: Path
    manifest: Manifest


class Versions:
    """The versions at a path or an object-store URL."""

    def __init__(self, models: str | Path) -> None:
        self.location = str(models)
        self.storage = open_storage(models)

    def current(self) -> str | None:
        """The version to serve. This reads one small file, so it can be polled."""
        promoted = self._promoted()
        return promoted[-1] if promoted else None

    def ids(self) -> list[str]:
        """Every published version, oldest first."""
        named = filter(ID_PATTERN.fullmatch, self.storage.names("versions"))
        return list(filter(self._is_published, named))

    def earlier(self) -> list[str]:
        """The versions that were current before this one and still exist, the latest last."""
        published = set(self.ids())
        return [version for version in self._promoted()[:-1] if version in published]

    def refused(self) -> str | None:
        """The newest version, if validation refused it and it is not current all the same."""
        named = filter(ID_PATTERN.fullmatch, reversed(self.storage.names("versions")))
        newest = next(filter(self._is_published, named), None)
        if newest is None or newest == self.current() or self.manifest(newest).accepted:
            return None
        return newest

    def manifest(self, version: str) -> Manifest:
        name = f"versions/{version}/{MANIFEST}"
        content = self.storage.read(name) if ID_PATTERN.fullmatch(version) else None
        if content is None:
            raise ModelError(f"{self.location} has no version {version}: see `genet models list`")
        return Manifest.parse(content, f"the manifest of version {version}")

    def open(self, version: str | None = None) -> Version:
        """A version, by default the current one, with every file checked against its manifest."""
        if version is None and (version := self.current()) is None:
            raise ModelError(
                f"{self.location} has no current version: make one with `genet train`, "
                "or choose one with `genet models promote`"
            )
        manifest = self.manifest(version)
        return Version(self.storage.download(f"versions/{version}", manifest.verify), manifest)

    def publish(self, staged: Path, **facts: Any) -> Manifest:
        """Copy a folder of files in as a new version. `facts` are fields of its manifest."""
        now = datetime.now(UTC)
        version = now.strftime(ID_FORMAT)
        manifest = Manifest(version=version, created=now, checksums=checksums(staged), **facts)
        (staged / MANIFEST).write_bytes(manifest.encode())
        self._sweep()
        self.storage.upload(staged, f"versions/{version}", last=MANIFEST)
        return manifest

    def promote(self, version: str) -> None:
        """Make a version current, if it is whole."""
        self._point_at([*(other for other in self._promoted() if other != version), version])

    def rollback(self) -> str:
        """Return to the version that was current before this one."""
        if not (earlier := self.earlier()):
            raise ModelError(
                f"{self.location} has no earlier version to return to: see `genet models list`"
            )
        self._point_at(earlier)
        return earlier[-1]

    def prune(self, keep: int) -> list[str]:
        """Delete all but the current version and `keep` others; return what was deleted.

        The one that a rollback would return to is kept first, and then the newest.
        """
        current = self.current()
        others = [version for version in reversed(self.ids()) if version != current]
        doomed = sorted(list(dict.fromkeys([*self.earlier()[-1:], *others]))[keep:])
        for version in doomed:
            self.storage.remove(f"versions/{version}/{MANIFEST}")
            self.storage.remove(f"versions/{version}")
        self._sweep()
        return doomed

    def _is_published(self, version: str) -> bool:
        return MANIFEST in self.storage.names(f"versions/{version}")

    def _promoted(self) -> tuple[str, ...]:
        content = self.storage.read(POINTER)
        return Pointer.parse(content, f"{self.location}/{POINTER}").promoted if content else ()

    def _point_at(self, promoted: list[str]) -> None:
        self.open(promoted[-1])
        published = set(self.ids())
        pointer = Pointer(promoted=tuple(version for version in promoted if version in published))
        self.storage.write(POINTER, pointer.encode())

    def _sweep(self) -> None:
        """Remove what runs that were killed while publishing left behind."""
        cutoff = (datetime.now(UTC) - ABANDONED_AFTER).strftime(ID_FORMAT)
        for name in set(self.storage.names("versions")) - set(self.ids()):
            if (begun := ID_PATTERN.search(name)) and begun.group() < cutoff:
                self.storage.remove(f"versions/{name}")
