"""Storage behind an fsspec URL, such as s3://bucket/models."""

import fcntl
import hashlib
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

import fsspec

from genet_core.errors import GenetError
from genet_core.registry.disk import appearing, cache_folder

COPIES_KEPT = 3


class ObjectStore:
    """An object appears whole by itself; a folder does so by getting one of its files last."""

    def __init__(self, url: str) -> None:
        if urlsplit(url).password:
            raise GenetError("a password in a URL would reach the logs: set it as a variable")
        self._url = url
        try:
            self._files, root = fsspec.url_to_fs(url, use_listings_cache=False)
        except (ImportError, ValueError) as error:
            raise GenetError(f"cannot open {url}: {error}") from error
        self._root = root.rstrip("/")

    def fingerprint(self, name: str) -> str | None:
        with self._reaching(name) as path, suppress(FileNotFoundError):
            return f"{path}, modified at {self._files.modified(path).timestamp()}"
        return None

    def check_writable(self) -> None:
        self.write(".probe", b"")
        with suppress(OSError):  # A user who may write but not delete can still train.
            self.remove(".probe")

    def read(self, name: str) -> bytes | None:
        with self._reaching(name) as path, suppress(FileNotFoundError):
            return bytes(self._files.cat_file(path))
        return None

    def write(self, name: str, content: bytes) -> None:
        with self._reaching(name) as path:
            self._files.pipe_file(path, content)

    def names(self, folder: str) -> list[str]:
        with self._reaching(folder) as path, suppress(FileNotFoundError):
            entries = {entry.rstrip("/") for entry in self._files.ls(path, detail=False)}
            return sorted(entry.rpartition("/")[2] for entry in entries - {path})
        return []

    def remove(self, name: str) -> None:
        with self._reaching(name) as path, suppress(FileNotFoundError):
            self._files.rm(path, recursive=True)
            # s3fs ignores the files that a bulk delete is denied. Deleting one alone raises that.
            for left in self._files.find(path):
                self._files.rm_file(left)

    def upload(self, source: Path, folder: str, last: str) -> None:
        try:
            for file in sorted(source.iterdir(), key=lambda file: file.name == last):
                with self._reaching(f"{folder}/{file.name}") as path:
                    self._files.put_file(str(file), path)
        except BaseException:
            with suppress(OSError):
                self.remove(folder)
            raise

    def download(self, folder: str, verify: Callable[[Path], None]) -> Path:
        """Copies are cached, so that the workers of one machine map the same files."""
        copy = cache_folder() / hashlib.sha256(self._url.encode()).hexdigest()[:16] / folder
        copy.parent.mkdir(parents=True, exist_ok=True)
        with _locked(copy.parent):
            try:
                verify(copy)
                copy.touch()
            except GenetError:
                shutil.rmtree(copy, ignore_errors=True)
                with appearing(copy) as draft:
                    self.copy_out(folder, draft)
                    verify(draft)
            by_use = sorted(copy.parent.iterdir(), key=lambda other: other.stat().st_mtime_ns)
            for unused in by_use[:-COPIES_KEPT]:
                shutil.rmtree(unused)
        return copy

    def copy_out(
        self, folder: str, target: Path, wanted: Callable[[str], bool] = lambda _: False
    ) -> None:
        """Copy a folder's files to a new local one, and then each `wanted` folder in it, whole."""
        target.mkdir()
        with self._reaching(folder) as path:
            entries = [
                one for one in self._files.ls(path, detail=True) if one["name"].rstrip("/") != path
            ]
            for entry in entries:
                if entry["type"] == "file" and not entry["name"].endswith("/"):
                    self._files.get_file(entry["name"], str(target / Path(entry["name"]).name))
        inner = (Path(entry["name"]).name for entry in entries if entry["type"] == "directory")
        for name in filter(wanted, inner):
            self.copy_out(f"{folder}/{name}".lstrip("/"), target / name, lambda _: True)

    @contextmanager
    def _reaching(self, name: str) -> Iterator[str]:
        """The name's full path. Each driver has exceptions of its own: make them all OSErrors."""
        try:
            yield f"{self._root}/{name}".rstrip("/")
        except Exception as error:
            raise OSError(f"{self._url}/{name}: {type(error).__name__}: {error}") from error


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
