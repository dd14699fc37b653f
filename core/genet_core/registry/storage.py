"""A folder whose entries appear whole or not at all, on local disk or in an object store."""

from collections.abc import Callable
from pathlib import Path
from typing import Protocol
from urllib.parse import unquote

from genet_core.errors import GenetError
from genet_core.registry.disk import Disk


class Storage(Protocol):
    """Names are relative, with forward slashes. Failures are OSErrors."""

    def fingerprint(self, name: str) -> str | None:
        """What tells this very file from any copy of it, or None if there is no such file.

        Writing the file changes it. On disk, renaming its folder or mounting it elsewhere does not.
        """

    def check_writable(self) -> None:
        """Fail now if a write would, and leave nothing behind."""

    def read(self, name: str) -> bytes | None:
        """The file's content, or None if there is no such file."""

    def write(self, name: str, content: bytes) -> None:
        """Create or replace a file, atomically and durably."""

    def names(self, folder: str) -> list[str]:
        """The sorted entries of a folder, which need not exist."""

    def remove(self, name: str) -> None:
        """Remove a file, or a folder with all that it holds, if it exists."""

    def upload(self, source: Path, folder: str, last: str) -> None:
        """Copy a folder of files in, so that the file `last` is never there without the rest."""

    def download(self, folder: str, verify: Callable[[Path], None]) -> Path:
        """A local folder with the content of one that never changes, which `verify` passed."""


def local_path(location: str | Path) -> Path | None:
    """The path that a plain path or a file:// URL names, or None for any other URL."""
    scheme, separator, rest = str(location).partition("://")
    if not separator:
        return Path(location)
    if scheme.lower() != "file":
        return None
    host, slash, path = rest.partition("/")
    if host not in ("", "localhost") or not slash:
        raise GenetError("a file URL takes an absolute path and no host, as in file:///srv/models")
    return Path("/", unquote(path))


def is_url(location: str | Path) -> bool:
    """Whether it lies in an object store."""
    return local_path(location) is None


def open_storage(location: str | Path) -> Storage:
    if path := local_path(location):
        return Disk(path.absolute())
    from genet_core.registry.object_store import ObjectStore

    return ObjectStore(str(location))
