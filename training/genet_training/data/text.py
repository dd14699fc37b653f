"""A text file, packed or not and in any encoding, made ready for DuckDB to parse."""

import gzip
import io
import re
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TextIO

import duckdb
import polars as pl

from genet_core.errors import DataError
from genet_training.data.config import FILE_NAME

LONGEST_ROW = 8 * 2**20  # bytes
_BLOCK = 2**20  # characters; too few to hold a whole line that is too long
_SPACES_ALONE = re.compile(r"\n[ \t]+(?=\n)")


@dataclass(frozen=True)
class Text:
    """A file's lines after the first `above`: ended by LF, and empty if they held only space."""

    path: Path
    encoding: str
    above: int = 0

    def lines(self) -> Iterator[str]:
        return (line for block in self._blocks() for line in io.StringIO(block))

    @contextmanager
    def database(self, last_line: str = "") -> Iterator[tuple[duckdb.DuckDBPyConnection, str]]:
        """DuckDB, and the path of a copy of the lines in UTF-8, with one more at the end."""
        with explained(self.path), TemporaryDirectory(prefix="genet-") as scratch:
            copy = Path(scratch, "rows")
            with copy.open("w", encoding="utf-8", newline="") as out:
                out.writelines(self._blocks())
                out.write(f"{last_line}\n")
            with duckdb.connect(
                config={"autoinstall_known_extensions": False, "temp_directory": scratch}
            ) as database:
                database.execute("SET enable_progress_bar = false")
                yield database, str(copy)

    def _blocks(self) -> Iterator[str]:
        encoding = "utf-8-sig" if self.encoding == "utf-8" else self.encoding
        opener: Callable[..., TextIO] = gzip.open if self.path.suffix.lower() == ".gz" else open
        with explained(self.path), opener(self.path, "rt", encoding=encoding) as text:
            for _ in range(self.above):
                text.readline()
            number = self.above
            while block := text.read(_BLOCK) + text.readline(LONGEST_ROW + 1):
                lines = "\n" + block.removesuffix("\n")
                number += lines.count("\n")
                if len(lines.rpartition("\n")[2].encode()) > LONGEST_ROW:
                    raise DataError(
                        f"{self.path.name} line {number} is over {LONGEST_ROW >> 20} MiB long, "
                        "the limit for a row; the file must hold one row a line"
                    )
                yield _SPACES_ALONE.sub("\n", lines + "\n")[1:]


def select(rows: duckdb.DuckDBPyRelation, columns: Mapping[str, str]) -> pl.DataFrame:
    """SQL expressions over the rows, under names that never pass through SQL."""
    selection = ", ".join(f"{sql} AS out{at}" for at, sql in enumerate(columns.values()))
    return pl.DataFrame(rows.project(selection), schema=list(columns))


def literal(text: str) -> str:
    """Text as an SQL constant."""
    return str(duckdb.ConstantExpression(text))


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turn what the readers raise into one line that names the file and the cause."""
    try:
        yield
    except UnicodeError:
        raise DataError(
            f"{path.name} is not in the expected encoding. Save it as UTF-8, or name its encoding "
            f'in {FILE_NAME}: encoding = "cp1252" (Excel\'s CSV) or "utf-16" (its Unicode text)'
        ) from None
    except (duckdb.Error, pl.exceptions.PolarsError, OSError, EOFError, zlib.error) as error:
        cause = str(error).strip().partition("\n")[0][:200]
        raise DataError(f"{path.name} cannot be read: {cause}") from None
