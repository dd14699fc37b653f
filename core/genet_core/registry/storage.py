"""A folder whose entries appear whole or not at all, on local disk or in an object store."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol
from uuid import uuid4


class Storage(Protocol):
    """Names are relative, with forward slashes. Failures are OSErrors."""

    def identity(self) -> str:
        """What tells this folder from a copy of it."""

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


def is_url(location: str | Path) -> bool:
    return "://" in str(location)


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "genet"


def open_storage(location: str | Path) -> Storage:
    if not is_url(location):
        return Disk(Path(location).absolute())
    from genet_core.registry.object_store import ObjectStore

    return ObjectStore(str(location))


class Disk:
    def __init__(self, root: Path) -> None:
        self._root = root

    def identity(self) -> str:
        """The inode stays the same when the folder is renamed, or mounted at another path."""
        return f"inode {self._root.stat().st_ino}"

    def check_writable(self) -> None:
        nearest = next(path for path in (self._root, *self._root.parents) if path.exists())
        if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
            raise PermissionError(f"{nearest} is not a folder that this user can write to")

    def read(self, name: str) -> bytes | None:
        try:
            return (self._root / name).read_bytes()
        except FileNotFoundError:
            return None

    def write(self, name: str, content: bytes) -> None:
        with appearing(self._root / name) as draft:
            draft.write_bytes(content)

    def names(self, folder: str) -> list[str]:
        return sorted(path.name for path in (self._root / folder).glob("*"))

    def remove(self, name: str) -> None:
        _remove(self._root / name)

    def upload(self, source: Path, folder: str, last: str) -> None:
        with appearing(self._root / folder) as draft:
            draft.mkdir()
            for path in source.iterdir():
                shutil.copyfile(path, draft / path.name)

    def download(self, folder: str, verify: Callable[[Path], None]) -> Path:
        verify(self._root / folder)
        return self._root / folder


@contextmanager
def appearing(target: Path) -> Iterator[Path]:
    """A hidden path to write a file or folder at, renamed to `target` once it is safe on disk."""
    missing = [parent for parent in target.parents if not parent.exists()]
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{target.name}.{uuid4().hex[:8]}")
    try:
        yield draft
        for path in [*draft.rglob("*"), draft]:
            _sync(path)
        draft.replace(target)
        _sync(target.parent)
    except BaseException:
        _remove(draft)
        for parent in missing:
            if not any(parent.iterdir()):
                parent.rmdir()
        raise


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
