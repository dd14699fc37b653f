"""A table of text cells under our column names, which can say where each row came from."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NoReturn

import polars as pl

from genet_core.errors import DataError
from genet_training.data.columns import Layout, choose, is_header
from genet_training.data.config import FILE_NAME, TableConfig
from genet_training.data.formats import Source, open_source

ENDINGS = (".csv", ".tsv", ".jsonl", ".csv.gz", ".tsv.gz", ".jsonl.gz", ".parquet")
ID_COLUMNS = ("user_id", "item_id", "friend_id", "session_id")
LONGEST_ID = 256


@dataclass(frozen=True)
class Table:
    """Trimmed cells, null where empty. `rows` holds each one's row number in `source`."""

    file: str
    layout: Layout
    config: TableConfig
    source: Source
    cells: pl.DataFrame
    rows: pl.Series
    notes: list[str]

    def column(self, name: str) -> pl.Series:
        """A column, all null if the file lacks it."""
        if name in self.cells.columns:
            return self.cells[name]
        return pl.repeat(None, len(self.cells), dtype=pl.String, eager=True).alias(name)

    def note(self, message: str) -> None:
        """Tell the user what was inferred or left out."""
        self.notes.append(f"{self.file}: {message}")

    def refuse(self, wrong: pl.Series, message: str) -> NoReturn:
        """Stop, naming the first of the wrong rows."""
        rows = self.rows.filter(wrong)
        others = f" (and {len(rows) - 1:,} more)" if len(rows) > 1 else ""
        raise DataError(f"{self.file} {self.source.where(rows[0])}{others}: {message}")

    def without(self, unwanted: pl.Series, what: str) -> Table:
        """Leave rows out, and say so."""
        if not unwanted.any():
            return self
        self.note(f"left out {what}: {unwanted.sum():,}")
        return replace(self, cells=self.cells.filter(~unwanted), rows=self.rows.filter(~unwanted))

    def setting(self, line: str) -> str:
        """Words that point to a setting of this table."""
        return f"set {line} under [{self.layout.name}] in {FILE_NAME}"


def locate(folder: Path, layout: Layout, config: TableConfig) -> Path | None:
    """The one file that holds a table, if there is one."""
    if config.file:
        if not (folder / config.file).is_file():
            raise DataError(f"{FILE_NAME}: {layout.name}.file: {folder} has no {config.file!r}")
        return folder / config.file
    names = {layout.name + ending for ending in ENDINGS}
    found = sorted(path for path in folder.iterdir() if path.name.lower() in names)
    if len(found) > 1:
        raise DataError(
            f"{found[0].name} and {found[1].name} both hold {layout.name}; remove one, or set "
            f'file = "{found[0].name}" under [{layout.name}] in {FILE_NAME}'
        )
    return found[0] if found else None


def load(path: Path, layout: Layout, config: TableConfig, notes: list[str]) -> Table:
    """Read a file's usable rows: each has its ids. What was done to get there goes to `notes`."""
    source = open_source(path, config, partial(is_header, layout=layout, config=config))
    if source.header or layout.name == "interactions":
        places = choose(source.header, layout, config, path.name)
        raw = source.cells(places)
    else:
        places, raw = {}, pl.DataFrame(schema=dict.fromkeys(layout.names, pl.String))
    cells = raw.select(pl.all().str.strip_chars().replace("", None))
    rows = pl.int_range(len(cells), dtype=pl.UInt32, eager=True)
    table = Table(path.name, layout, config, source, cells, rows, notes)
    _note_columns(table, places)
    if cells.is_empty():
        table.note("holds no rows")
    for name in filter(ID_COLUMNS.__contains__, layout.names):
        if name in places:
            _check_ids(table, raw[name])
    return _complete(_without_filler(table, places))


def _note_columns(table: Table, places: dict[str, int]) -> None:
    header = [cell.strip() for cell in table.source.header]
    if renamed := [f"{header[at]} as {name}" for name, at in places.items() if header[at] != name]:
        table.note(f"read {', '.join(renamed)}")
    if unused := [cell for at, cell in enumerate(header) if at not in places.values()]:
        table.note(f"columns not used: {', '.join(cell or '(unnamed)' for cell in unused)}")


def _check_ids(table: Table, raw: pl.Series) -> None:
    ids = table.cells[raw.name]
    if (long := ids.str.len_chars() > LONGEST_ID).any():
        table.refuse(long, f"{ids.name} is longer than {LONGEST_ID} characters")
    if padded := (ids != raw).sum():
        table.note(f"{ids.name} values trimmed of spaces: {padded:,}")
    if len(rounded := ids.filter(ids.str.contains(r"^\d[.,]\d+E\+\d+$"))):
        table.note(
            f"{ids.name} values that a spreadsheet seems to have rounded, such as {rounded[0]}: "
            f"{len(rounded):,}. Export that column as text"
        )


def _without_filler(table: Table, places: dict[str, int]) -> Table:
    """Leave out blank rows, and the headers inside files that were joined end to end."""
    blank = table.cells.select(pl.all_horizontal(pl.all().is_null())).to_series()
    table = table.without(blank, "blank rows")
    if not places:
        return table
    header = table.source.header
    same = (table.cells[name].eq_missing(header[at].strip()) for name, at in places.items())
    return table.without(pl.select(pl.all_horizontal(same)).to_series(), "repeated headers")


def _complete(table: Table) -> Table:
    for group in table.layout.needed:
        if group[0] not in ID_COLUMNS:
            continue
        names = [name for name in group if name in table.cells.columns]
        empty = pl.select(pl.all_horizontal(table.cells[name].is_null() for name in names))
        wrong, what = empty.to_series(), " or ".join(names)
        if wrong.any() and not table.config.skip_incomplete:
            fix = table.setting("skip_incomplete = true")
            table.refuse(wrong, f"no {what}; fill it in, or {fix} to leave such rows out")
        table = table.without(wrong, f"rows with no {what}")
    return table
