"""One file as a header and columns of text, whatever its format.

Nothing is typed here, so that `007` stays `007`. An array's values are joined by `|`.
"""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Protocol
from uuid import uuid4

import duckdb
import polars as pl

from genet_core.errors import DataError
from genet_training.data.config import FILE_NAME, TableConfig
from genet_training.data.text import LONGEST_ROW, Text, explained, literal, select

if TYPE_CHECKING:
    from _csv import Reader

SEPARATORS = ",\t;|"
TOP_LINES = 30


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
        self.quoted = config.quoted
        readings = [
            (number, separator, next(self._records([line[: 2**16]], separator), []))
            for number, line in enumerate(islice(Text(path, config.encoding).lines(), TOP_LINES), 1)
            for separator in config.separator or SEPARATORS
        ]
        widest = max(readings, key=lambda reading: _filled(reading[2]), default=(0, ",", []))
        if config.header:
            fitting = (one for one in readings if len(one[2]) == len(config.header))
            above, self.separator, self.header = 0, next(fitting, widest)[1], config.header
        else:
            headers = [reading for reading in readings if is_header(reading[2])] or [widest]
            # A title such as "Product" is the header only if no fuller line is.
            above, self.separator, self.header = max(headers, key=lambda one: _filled(one[2]) > 1)
        self.text = Text(path, config.encoding, above)

    def cells(self, places: Mapping[str, int]) -> pl.DataFrame:
        quote = '"' if self.quoted else ""
        # DuckDB's parallel reader can mistake a line of a long quoted cell for a row. Its serial
        # one lets an open quote swallow the rest of the file, which a last row of our own reveals.
        end = uuid4().hex
        last_row = self.separator.join([end] * len(self.header))
        with self.text.database(last_row) as (database, copy), self._naming_the_line():
            rows = database.read_csv(
                copy,
                auto_detect=False,
                header=False,
                columns={f"c{at}": "VARCHAR" for at in range(len(self.header))},
                sep=self.separator,
                quotechar=quote,
                escapechar=quote,
                parallel=False,
                max_line_size=LONGEST_ROW,
            )
            cells = select(rows, {name: f"c{at}" for name, at in places.items()})
        if cells.is_empty() or cells.item(-1, 0) != end:
            raise self._open_quote(self.where(len(cells)))
        return cells.head(-1)

    def where(self, row: int) -> str:
        return self._line(row, counting_empty=len(self.header) == 1)

    def _line(self, row: int, counting_empty: bool) -> str:
        """The line on which a row starts. A quoted cell may span many."""
        csv.field_size_limit(2**31 - 1)
        records, start = self._records(self.text.lines(), self.separator), 1
        for record in records:
            row -= bool(record) or counting_empty
            if row < 0:
                break
            start = records.line_num + 1
        return f"line {self.text.above + start}"

    def _records(self, lines: Iterable[str], separator: str) -> Reader:
        quoting: Literal[0, 3] = csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE
        return csv.reader(lines, delimiter=separator, quoting=quoting)

    @contextmanager
    def _naming_the_line(self) -> Iterator[None]:
        try:
            yield
        except (duckdb.Error, pl.exceptions.PolarsError) as error:
            if not (row := re.search(r"Error on Line: (\d+)", str(error))):
                raise
            line = self._line(int(row[1]) - 1, counting_empty=True)
            if "Expected Number of Columns" not in str(error):
                raise self._open_quote(line) from None
            raise DataError(
                f"{self.text.path.name} {line} does not have the header's {len(self.header)} "
                "cells; remove it if it is no data, or quote the cells that hold a separator"
            ) from None

    def _open_quote(self, line: str) -> DataError:
        return DataError(
            f"{self.text.path.name} {line} has a quote that does not end with its cell, or is over "
            f"{LONGEST_ROW >> 20} MiB long; double the quotes in a quoted cell, or set "
            f"quoted = false in {FILE_NAME}"
        )


class JsonLines:
    """One JSON object a line. Any line may bring a new field."""

    _TEXT = """CASE json_type({0}) WHEN 'ARRAY' THEN array_to_string(
        CASE json_type({0}, '$[0]') WHEN 'ARRAY' THEN {0} ->> '$[*][*]' ELSE {0} ->> '$[*]' END, '|'
    ) ELSE {0} ->> '$' END"""

    def __init__(self, path: Path, config: TableConfig) -> None:
        self.text = Text(path, config.encoding)
        with self._objects() as objects:
            shapes = objects.project("json_type(json) AS type, json_keys(json) AS keys").distinct()
            types, keys = select(shapes.order("keys"), {"type": "type", "keys": "keys"})
            if types.ne_missing("OBJECT").any():
                (types,) = select(objects, {"type": "json_type(json)"})
                raise DataError(
                    f"{path.name} {self.where(types.ne_missing('OBJECT').arg_true()[0])} is not a "
                    "JSON object; the file must hold one whole object a line"
                )
        self.header = keys.explode().drop_nulls().unique(maintain_order=True).to_list()

    def cells(self, places: Mapping[str, int]) -> pl.DataFrame:
        fields = (self.header[at].replace("~", "~0").replace("/", "~1") for at in places.values())
        pointers = ", ".join(literal(f"/{field}") for field in fields)
        texts = {name: self._TEXT.format(f"(fields[{at}])") for at, name in enumerate(places, 1)}
        with self._objects() as objects:
            return select(objects.project(f"json_extract(json, [{pointers}]) AS fields"), texts)

    def where(self, row: int) -> str:
        numbers = (number for number, line in enumerate(self.text.lines(), 1) if line.strip())
        return f"line {next(islice(numbers, row, None), 0)}"

    @contextmanager
    def _objects(self) -> Iterator[duckdb.DuckDBPyRelation]:
        with self.text.database() as (database, copy):
            yield database.sql(f"FROM read_ndjson_objects({literal(copy)}, ignore_errors = true)")


class Parquet:
    """Typed columns, spelt as text so that they take the same way as every other file."""

    def __init__(self, path: Path) -> None:
        self.path, self.rows = path, pl.scan_parquet(path, glob=False)
        with explained(path):
            self.schema = self.rows.collect_schema()
        self.header = self.schema.names()

    def cells(self, places: Mapping[str, int]) -> pl.DataFrame:
        dtypes = self.schema.dtypes()
        texts = [self._text(pl.nth(at), dtypes[at]).alias(name) for name, at in places.items()]
        with explained(self.path):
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
