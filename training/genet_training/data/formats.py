"""One file as a header and columns of text, whatever its format.

Nothing is typed here, so that `007` stays `007`. An array's values are joined by `|`.
"""

import csv
import gzip
import re
import shutil
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Protocol, TextIO

import duckdb
import polars as pl

from genet_core.errors import DataError
from genet_training.data.config import FILE_NAME, TableConfig

SEPARATORS = ",\t;|"
HEADER_WITHIN = 30
LONGEST_ROW = 2**23


class Source(Protocol):
    """A file that has been opened far enough to know its columns."""

    header: list[str]

    def cells(self, places: Mapping[str, int]) -> pl.DataFrame:
        """The columns at these places in the header, as text, under these names."""

    def where(self, row: int) -> str:
        """Where a person finds a row of `cells`, such as "line 7"."""


def open_source(path: Path, config: TableConfig, is_header: Callable[[list[str]], bool]) -> Source:
    """Choose the format by the file's name; any unknown ending is delimited text."""
    ending = Path(path.name.lower().removesuffix(".gz")).suffix
    if ending == ".parquet":
        return Parquet(path)
    if ending in (".jsonl", ".ndjson", ".json"):
        return JsonLines(path, config)
    return Delimited(path, config, is_header)


class Delimited:
    """CSV and its kin. The header is the first line that names the needed columns.

    That line also settles the separator. DuckDB's sniffer is not asked, because it takes a late
    row with one cell too many for the header, and drops all rows above it.
    """

    def __init__(
        self, path: Path, config: TableConfig, is_header: Callable[[list[str]], bool]
    ) -> None:
        self.path, self.config = path, config
        with _text(path, config) as text:
            lines = [text.readline(2**16) for _ in range(HEADER_WITHIN)]
        readings = [
            (number, separator, self._split(line, separator))
            for number, line in enumerate(lines, 1)
            for separator in config.separator or SEPARATORS
        ]
        widest = max(readings, key=lambda reading: _filled(reading[2]))
        if config.header:
            fitting = (one for one in readings if len(one[2]) == len(config.header))
            self.above, self.separator, self.header = 0, next(fitting, widest)[1], config.header
        else:
            headers = [reading for reading in readings if is_header(reading[2])] or [widest]
            # A title such as "Product" is the header only if no fuller line is.
            chosen = max(headers, key=lambda reading: _filled(reading[2]) > 1)
            self.above, self.separator, self.header = chosen

    def cells(self, places: Mapping[str, int]) -> pl.DataFrame:
        quote = '"' if self.config.quoted else ""
        with _database(self.path, self.config, self.above) as (database, copy):
            rows = database.read_csv(
                copy,
                auto_detect=False,
                header=False,
                columns={f"c{at}": "VARCHAR" for at in range(len(self.header))},
                sep=self.separator,
                quotechar=quote,
                escapechar=quote,
                null_padding=True,
                parallel=False,
                max_line_size=LONGEST_ROW,
            )
            return _select(rows, {name: f"c{at}" for name, at in places.items()})

    def where(self, row: int) -> str:
        csv.field_size_limit(LONGEST_ROW)
        with _text(self.path, self.config) as text:
            records = self._records(islice(text, self.above, None), self.separator)
            keeps_blanks = len(self.header) == 1
            ends = (records.line_num for record in records if record or keeps_blanks)
            return f"line {self.above + next(islice(ends, row, None), 0)}"

    def _split(self, line: str, separator: str) -> list[str]:
        return next(self._records(iter([line]), separator), [])

    def _records(self, lines: Iterator[str], separator: str) -> "csv.Reader":
        quoting = csv.QUOTE_MINIMAL if self.config.quoted else csv.QUOTE_NONE
        return csv.reader(lines, delimiter=separator, quoting=quoting)


class JsonLines:
    """One JSON object a line. Any line may bring a new field."""

    _TEXT = """CASE json_type({0}) WHEN 'ARRAY' THEN array_to_string(
        CASE json_type({0}, '$[0]') WHEN 'ARRAY' THEN {0} ->> '$[*][*]' ELSE {0} ->> '$[*]' END, '|'
    ) ELSE {0} ->> '$' END"""

    def __init__(self, path: Path, config: TableConfig) -> None:
        self.path, self.config = path, config
        with self._objects() as objects:
            keys = objects.project("unnest(generate_series(1, len(json_keys(json)))) AS place, "
                                   "unnest(json_keys(json)) AS name")  # fmt: skip
            firsts = keys.aggregate("name, min(place) AS first", "name").order("first, name")
            self.header = [name for name, _ in firsts.fetchall()]

    def cells(self, places: Mapping[str, int]) -> pl.DataFrame:
        fields = (self.header[at].replace("~", "~0").replace("/", "~1") for at in places.values())
        pointers = ", ".join(str(duckdb.ConstantExpression(f"/{field}")) for field in fields)
        texts = {name: self._TEXT.format(f"(fields[{at}])") for at, name in enumerate(places, 1)}
        with self._objects() as objects:
            return _select(objects.project(f"json_extract(json, [{pointers}]) AS fields"), texts)

    def where(self, row: int) -> str:
        with _text(self.path, self.config) as text:
            numbers = (number for number, line in enumerate(text, 1) if line.strip())
            return f"line {next(islice(numbers, row, None), 0)}"

    @contextmanager
    def _objects(self) -> Iterator[duckdb.DuckDBPyRelation]:
        with _database(self.path, self.config) as (database, copy):
            yield database.table_function("read_ndjson_objects", [copy])


class Parquet:
    """Typed columns, spelt as text so that they take the same way as every other file."""

    def __init__(self, path: Path) -> None:
        self.path, self.rows = path, pl.scan_parquet(path, glob=False)
        with _explained(path):
            self.schema = self.rows.collect_schema()
        self.header = self.schema.names()

    def cells(self, places: Mapping[str, int]) -> pl.DataFrame:
        dtypes = self.schema.dtypes()
        texts = [self._text(pl.nth(at), dtypes[at]).alias(name) for name, at in places.items()]
        with _explained(self.path):
            return self.rows.select(texts).collect()

    def where(self, row: int) -> str:
        return f"row {row + 1}"

    def _text(self, column: pl.Expr, dtype: object) -> pl.Expr:
        if isinstance(dtype, pl.List):
            return column.list.eval(self._text(pl.element(), dtype.inner)).list.join("|")
        if isinstance(dtype, pl.Array):
            return self._text(column.arr.to_list(), pl.List(dtype.inner))
        if isinstance(dtype, pl.Struct):
            return column.struct.json_encode()
        if isinstance(dtype, pl.Duration):
            return column.dt.total_seconds().cast(pl.String)
        if dtype in (pl.Float32, pl.Float64):
            return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
        return column.cast(pl.String)


def _filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _select(rows: duckdb.DuckDBPyRelation, columns: Mapping[str, str]) -> pl.DataFrame:
    selection = ", ".join(f"{sql} AS out{at}" for at, sql in enumerate(columns.values()))
    return pl.DataFrame(rows.project(selection), schema=list(columns))


@contextmanager
def _text(path: Path, config: TableConfig) -> Iterator[TextIO]:
    encoding = "utf-8-sig" if config.encoding == "utf-8" else config.encoding
    opener: Callable[..., TextIO] = gzip.open if path.suffix.lower() == ".gz" else open
    with _explained(path), opener(path, "rt", encoding=encoding) as text:
        yield text


@contextmanager
def _database(
    path: Path, config: TableConfig, above: int = 0
) -> Iterator[tuple[duckdb.DuckDBPyConnection, str]]:
    """DuckDB, and the file as plain UTF-8 with LF, blank above its rows so that lines match."""
    with TemporaryDirectory(prefix="genet-") as scratch:
        copy = Path(scratch, "rows")
        with _text(path, config) as text, copy.open("w", encoding="utf-8", newline="") as out:
            out.writelines("\n" for _ in islice(text, above))
            shutil.copyfileobj(text, out, 2**20)
        settings = {"autoinstall_known_extensions": False, "temp_directory": scratch}
        with _explained(path), duckdb.connect(config={**settings}) as database:
            database.execute("SET enable_progress_bar = false")
            yield database, str(copy)


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    """Turn what the readers raise into one line that names the file and the cause."""
    try:
        yield
    except UnicodeError:
        raise DataError(
            f"{path.name} is not in the expected encoding. Save it as UTF-8, or name its encoding "
            f'in {FILE_NAME}: encoding = "cp1252" (Excel\'s CSV) or "utf-16" (its Unicode text)'
        ) from None
    except (duckdb.Error, pl.exceptions.PolarsError, OSError, EOFError, zlib.error) as error:
        raise DataError(f"{path.name}{_cause(str(error))}") from None


def _cause(message: str) -> str:
    line = re.search(r"(?:on Line:|in line) (\d+)", message)
    where = f" line {line[1]}" if line else ""
    if counts := re.search(r"Expected Number of Columns: (\d+)", message):
        return f"{where} has more than {counts[1]} cells; quote any cell that holds the separator"
    if "unterminated quote" in message:
        return (
            f"{where} has a quote that does not end with its cell; double the quotes inside a "
            f"quoted cell, or set quoted = false in {FILE_NAME} if quotes are ordinary text"
        )
    if "Malformed JSON" in message:
        return f"{where} is not valid JSON; the file must hold one whole object a line"
    return f"{where} cannot be read: {message.strip().splitlines()[0][:200]}"
