"""Storage on local disk, where an entry appears whole by being renamed into place."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "genet"


class Disk:
    def __init__(self, root: Path) -> None:
        self._root = root

    def fingerprint(self, name: str) -> str | None:
        """A copy can keep a file's modification time, but never the time of its last change."""
        path = self._root / name
        try:
            status, volume = path.stat(), os.statvfs(path).f_fsid
        except FileNotFoundError:
            return None
        return f"inode {status.st_ino} of volume {volume}, changed at {status.st_ctime_ns}"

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
