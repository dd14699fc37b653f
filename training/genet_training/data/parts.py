"""The sources of one table, each opened by its format, under one header."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import polars as pl

from genet_core.errors import QUOTED, DataError
from genet_training.data.columns import Header, Layout, attribute_name, is_header
from genet_training.data.config import FILE_NAME, TableConfig
from genet_training.data.delimited import Delimited
from genet_training.data.files import File, files_of
from genet_training.data.json_objects import Json
from genet_training.data.parquet import Parquet
from genet_training.data.query import Query
from genet_training.data.sheets import Sheet
from genet_training.data.source import Rows, Source

FORMATS = {
    ".parquet": "parquet",
    ".pq": "parquet",
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), "json"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), "xlsx"),
}


@dataclass(frozen=True)
class Part:
    """`partition` holds the columns that have one value throughout."""

    name: str
    source: Source
    partition: Mapping[str, str | None] = field(default_factory=dict)

    def where(self, number: int) -> str:
        """Where a person finds a row, such as "items.csv line 7"."""
        return f"{self.name} {self.source.unit} {number}"

    def rows(self, columns: Mapping[str, str]) -> Rows:
        """These columns of the whole table's header, under our names. One it lacks is null."""
        own = {attribute_name(cell): at for at, cell in enumerate(self.source.header)}
        theirs = {name: attribute_name(cell) for name, cell in columns.items()}
        places = {name: own[cell] for name, cell in theirs.items() if cell in own}
        rows = self.source.rows(places or {"": 0})
        found = {column.name: column for column in rows.cells}
        cells = {
            name: found[name]
            if name in places
            else pl.repeat(self.partition.get(cell), len(rows.cells), dtype=pl.String, eager=True)
            for name, cell in columns.items()
        }
        return replace(rows, cells=pl.DataFrame(cells))


def parts_of(folder: Path, name: str, layout: Layout, config: TableConfig) -> list[Part]:
    """The parts that are not empty."""
    if config.query:
        return [Part(name, Query(name, config.query, config.url_variable))]
    files = files_of(folder, layout.name, name)
    parts = [
        Part(file.name, _open(file, layout, config), {} if file.name == name else file.partition)
        for file in files
    ]
    parts = [part for part in parts if part.source.header]
    _refuse_strangers([part for part in parts if not part.source.sparse], layout, config)
    return parts


def header_of(parts: list[Part]) -> Header:
    """Every column of any part."""
    names: list[str] = []
    seen = Counter[str]()
    for cells in [*(part.source.header for part in parts), *(part.partition for part in parts)]:
        # A name that one part has twice is kept twice, to be refused if it is used.
        counts = Counter[str]()
        for cell in cells:
            counts[name := attribute_name(cell)] += 1
            names += [cell] if counts[name] > seen[name] else []
        seen |= counts
    own = {cell for part in parts for cell in part.source.header}
    nested = {cell for part in parts for cell in part.source.nested}
    # An object that is null throughout one part is no column beside its fields in another.
    empty = _parents(nested) - {
        cell for part in parts for cell in _parents(part.source.nested) & {*part.source.header}
    }
    return Header([name for name in names if name not in empty], nested, set(names) - own)


def _parents(nested: Iterable[str]) -> set[str]:
    return {cell[:at] for cell in nested for at, mark in enumerate(cell) if mark == "."}


def _open(file: File, layout: Layout, config: TableConfig) -> Source:
    test = partial(is_header, layout=layout, config=config)
    match config.format or FORMATS.get(file.ending):
        case "parquet":
            return Parquet(file)
        case "json":
            return Json(file, config)
        case "xlsx":
            return Sheet(file, layout.name, config, test)
    return Delimited(file, config, test)


def _refuse_strangers(parts: list[Part], layout: Layout, config: TableConfig) -> None:
    """A part may lack columns. One that has others in their place is another table."""
    ignored = {"", *map(attribute_name, config.ignore)}
    columns = {
        part.name: {attribute_name(cell).partition(".")[0] for cell in part.source.header} - ignored
        for part in parts
    }
    widest = max(columns, key=lambda name: len(columns[name]), default="")
    for name, own in columns.items():
        if extra := own - columns[widest]:
            raise DataError(
                f"{name} and {widest} seem to be different tables, as only the first has "
                f"{min(extra)[:QUOTED]!r}. Under [{layout.name}] in {FILE_NAME}, let `file` name "
                "just the parts, or list the odd columns in `ignore`"
            )
