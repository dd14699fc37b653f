"""The files that hold a table: one, or the parts in a folder, a glob or a zip archive."""

import glob
import re
import zipfile
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePath
from urllib.parse import unquote

import polars as pl

from genet_core.errors import DataError
from genet_training.data.config import FILE_NAME, TableConfig

_FIRST = (".csv", ".tsv", ".jsonl", ".csv.gz", ".tsv.gz", ".jsonl.gz", ".parquet")
# Beside one of the first, a file with one of these is likely to be what that was made from.
_SECOND = (".json", ".json.gz", ".ndjson", ".ndjson.gz", ".xlsx", ".zip", ".csv.zip")
ENDINGS = (*_FIRST, *_SECOND)
# What Spark, Hadoop, Redshift, office programs and people leave beside the parts.
_NO_PART = re.compile(
    r"\..*|_[^=]*|~\$.*|(readme|licen[cs]e|thumbs\.db|desktop\.ini).*|.*manifest(\.json)?"
    r"|.*(\.(crc|md5|sha\d+|md|pdf|tmp|toml|metadata)|\$folder\$)",
    re.IGNORECASE,
)
_LOGS_OF_VERSIONS = ("_delta_log", ".hoodie")
_FAULTS = (
    *(OSError, EOFError, zlib.error, zipfile.BadZipFile),
    RuntimeError,  # from an encrypted archive, and from JSON that is nested too deep
    *(pl.exceptions.PolarsError, pl.exceptions.PanicException),
)


@dataclass(frozen=True)
class File:
    """`name` is its path from the data folder."""

    name: str
    path: Path | zipfile.Path

    @property
    def ending(self) -> str:
        return PurePath(self.name.lower().removesuffix(".gz")).suffix

    @property
    def partition(self) -> dict[str, str | None]:
        """The values that Hive keeps in the names of folders, as in `day=2024-05-01/`."""
        pairs = re.findall(r"([^/=]+)=([^/]*)/", self.name)
        return {
            unquote(key): None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
            for key, value in pairs
        }

    def seekable(self) -> Path | bytes:
        """The file as the readers of binary formats take it."""
        return self.path if isinstance(self.path, Path) else self.path.read_bytes()


def locate(folder: Path, table: str, config: TableConfig) -> str | None:
    """The name of what holds a table, if anything does. A file comes before a folder."""
    if config.file:
        return config.file
    entries = sorted(path.name for path in folder.iterdir())
    found = [name for name in entries if _is_named(name, table)]
    found = [name for name in found if name.lower().endswith(_FIRST)] or found
    if len(found) > 1:
        raise DataError(
            f"{found[0]} and {found[1]} both hold {table}; remove one, or set "
            f'file = "{found[0]}" under [{table}] in {FILE_NAME}'
        )
    found += [name for name in entries if name.lower() == table and _has_parts(folder / name)]
    return found[0] if found else None


def files_of(folder: Path, table: str, pattern: str) -> list[File]:
    """The files that a name or a glob stands for, with part-2 before part-10."""
    outer, inside, member = pattern.partition(".zip/")
    outer += inside.removesuffix("/")
    if (folder / outer).exists():
        names = [outer.rstrip("/")]
    else:
        names = glob.glob(outer, root_dir=folder, recursive=True)  # noqa: PTH207 (it may be absolute)
        spelt = PurePath(outer).parts
        names = [name.rstrip("/") for name in names if _is_part(name, spelt)]
    found = {file.name: file for name in names for file in _within(folder, name, table, member)}
    if not found:
        raise DataError(
            f"{pattern} holds no files of {table}"
            if names and not member
            else f"{FILE_NAME}: {table}.file: {folder} has no {pattern!r}"
        )
    order = sorted(found, key=lambda name: re.sub(r"\d+", lambda run: run[0].zfill(20), name))
    return [found[name] for name in order]


@contextmanager
def explained(name: str, *others: type[Exception]) -> Iterator[None]:
    """Turn what the readers raise into one line that names the file and the cause."""
    faults: tuple[type[BaseException], ...] = (*_FAULTS, *others)
    try:
        yield
    except UnicodeError:
        raise DataError(
            f"{name} is not in the expected encoding. Save it as UTF-8, or name its encoding "
            f'in {FILE_NAME}: encoding = "cp1252" (Excel\'s CSV) or "utf-16" (its Unicode text)'
        ) from None
    except faults as error:
        cause = str(error).strip().partition("\n")[0][:200]
        raise DataError(f"{name} cannot be read: {cause}") from None


def _within(folder: Path, name: str, table: str, member: str) -> Iterator[File]:
    path = folder / name
    if path.is_dir():
        for entry in path.iterdir():
            if entry.name in _LOGS_OF_VERSIONS:
                raise DataError(
                    f"{name} is a Delta or Hudi table, whose files also hold replaced rows; "
                    "export its current rows to plain Parquet"
                )
            if _is_part(entry.name):
                yield from _within(folder, f"{name}/{entry.name}", table, member)
    elif path.suffix.lower() == ".zip":
        with explained(name):
            archive = zipfile.ZipFile(path)
        parts = [at for at in archive.namelist() if _is_part(at) and not at.endswith("/")]
        if member:
            parts = [at for at in parts if PurePath(at).match(member) or f"/{member}/" in f"/{at}"]
        named = [at for at in parts if _is_named(PurePath(at).name, table)]
        yield from (File(f"{name}/{at}", zipfile.Path(archive, at)) for at in named or parts)
    else:
        yield File(name, path)


def _has_parts(path: Path) -> bool:
    """A folder named `items` may hold pictures instead."""
    endings = ("", ".gz", ".txt", *ENDINGS)
    return any(one.is_file() and one.suffix.lower() in endings for one in path.rglob("[!.]*"))


def _is_named(name: str, table: str) -> bool:
    return name.lower() in (table + ending for ending in ENDINGS)


def _is_part(name: str, wanted: Collection[str] = ()) -> bool:
    return not any(_NO_PART.fullmatch(step) for step in PurePath(name).parts if step not in wanted)
