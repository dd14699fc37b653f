"""A table of text cells under our column names, which can say where each row came from."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NoReturn

import polars as pl

from genet_core.errors import DataError
from genet_training.data.arrays import arrays, flattened
from genet_training.data.columns import COLUMNS_LISTED, Header, Layout, choose, order_lines
from genet_training.data.config import FILE_NAME, TableConfig
from genet_training.data.parts import Part, header_of, parts_of
from genet_training.data.source import Rows

LONGEST_ID = 256
_NOT_SET = "(not set)"  # how GA4 spells null


@dataclass(frozen=True)
class Table:
    """Trimmed cells, null where empty. `origins` has each row's part, and its number in that."""

    file: str
    layout: Layout
    config: TableConfig
    parts: list[Part]
    cells: pl.DataFrame
    origins: pl.DataFrame
    notes: list[str]
    arrays: Collection[str] = ()  # the columns whose cells were arrays, and are joined by `|`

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
        origins = self.origins.filter(wrong)
        others = f" (and {len(origins) - 1:,} more)" if len(origins) > 1 else ""
        at, number = origins.row(0)
        raise DataError(f"{self.parts[at].where(number)}{others}: {message}")

    def without(self, unwanted: pl.Series, what: str) -> Table:
        """Leave rows out, and say so."""
        if not unwanted.any():
            return self
        self.note(f"left out {what}: {unwanted.sum():,}")
        kept = ~unwanted
        return replace(self, cells=self.cells.filter(kept), origins=self.origins.filter(kept))

    def setting(self, line: str) -> str:
        """Words that point to a setting of this table."""
        return f"set {line} under [{self.layout.name}] in {FILE_NAME}"


def load(folder: Path, name: str, layout: Layout, config: TableConfig, notes: list[str]) -> Table:
    """Read a table's usable rows: each has its ids. What was done to get there goes to `notes`."""
    parts = parts_of(folder, name, layout, config)
    no_cells = pl.DataFrame(schema=dict.fromkeys(layout.names, pl.String))
    table = Table(name, layout, config, parts, no_cells, pl.DataFrame(), notes)
    if not parts and layout.name != "interactions":
        table.note("holds no rows")
        return table
    header = header_of(parts)
    columns = choose(header, layout, config, name)
    _note_columns(table, header, columns)
    table = _filled(table, header, columns)
    if table.cells.is_empty():
        table.note("holds no rows")
    table = _without_filler(_tidied(table), columns)
    if layout.name == "interactions" and columns["item_id"] in header.nested:
        # An export of all events also holds page views and sign-ins.
        nothing = table.cells["item_id"].fill_null(_NOT_SET) == _NOT_SET
        table = table.without(nothing, "events that name no item")
    return _complete(table)


def _note_columns(table: Table, header: Header, columns: dict[str, str]) -> None:
    if len(table.parts) > 1:
        table.note(f"read {len(table.parts):,} parts")
    for note in dict.fromkeys(note for part in table.parts for note in part.source.notes):
        table.note(note)
    if renamed := [f"{it.strip()} as {name}" for name, it in columns.items() if it.strip() != name]:
        table.note(f"read {', '.join(renamed)}")
    used = {*columns.values(), *order_lines(columns, header).values()}
    if unused := [cell.strip() or "(unnamed)" for cell in header.names if cell not in used]:
        more = f" and {len(unused) - COLUMNS_LISTED:,} more" if unused[COLUMNS_LISTED:] else ""
        table.note(f"columns not used: {', '.join(unused[:COLUMNS_LISTED])}{more}")


def _filled(table: Table, header: Header, columns: dict[str, str]) -> Table:
    """The table with the rows of all its parts."""
    lines = order_lines(columns, header)
    wanted = columns | {f"{name} of a line": cell for name, cell in lines.items()}
    ids = [name for name in wanted if name.removesuffix(" of a line") in table.layout.ids]
    cells, origins, listed, malformed = [], [], set(), list[str]()
    for at, part in enumerate(table.parts):
        rows = part.rows(wanted)
        malformed += _malformed(table, part, rows)
        listed.update(arrays(rows.cells))
        rows = flattened(rows, wanted, ids)
        merged = {name: pl.coalesce(f"{name} of a line", name) for name in lines}
        cells.append(rows.cells.with_columns(**merged)[:, : len(columns)])
        origins.append(pl.select(part=pl.lit(at, pl.UInt32), number=rows.numbers))
    if malformed:
        table.note(f"left out malformed rows, such as {malformed[0]}: {len(malformed):,}")
    return replace(table, cells=pl.concat(cells), origins=pl.concat(origins), arrays=listed)


def _malformed(table: Table, part: Part, rows: Rows) -> list[str]:
    if rows.malformed and not table.config.skip_incomplete:
        (number, fault), fix = rows.malformed[0], table.setting("skip_incomplete = true")
        raise DataError(f"{part.where(number)} {fault}. To leave such rows out, {fix}")
    return [part.where(number) for number, _ in rows.malformed]


def _tidied(table: Table) -> Table:
    trimmed = table.cells.select(pl.all().str.strip_chars())
    cells = trimmed.select(pl.when(pl.all() != "").then(pl.all()))
    ids = [_ids(table, cells[name]) for name in table.layout.ids if name in cells.columns]
    return replace(table, cells=cells.with_columns(ids))


def _ids(table: Table, ids: pl.Series) -> pl.Series:
    """A program that reads whole numbers as floats writes 100 as 100.0."""
    if (long := ids.str.len_chars() > LONGEST_ID).any():
        table.refuse(long, f"{ids.name} is longer than {LONGEST_ID} characters")
    if padded := (ids != table.cells[ids.name]).sum():
        table.note(f"{ids.name} values trimmed of spaces: {padded:,}")
    if len(rounded := ids.filter(ids.str.contains(r"^\d[.,]\d+[Ee]\+\d+$"))):
        table.note(
            f"{ids.name} values that a spreadsheet seems to have rounded, such as {rounded[0]}: "
            f"{len(rounded):,}. Export that column as text"
        )
    if not (floats := ids.str.contains(r"^-?(0|[1-9][0-9]*)\.0+$").fill_null(False)).any():
        return ids
    table.note(f"{ids.name} values such as {ids.filter(floats)[0]} read as whole: {floats.sum():,}")
    return ids.str.strip_chars_end("0").str.strip_suffix(".").zip_with(floats, ids)


def _without_filler(table: Table, columns: dict[str, str]) -> Table:
    """Leave out blank rows, and the headers inside files that were joined end to end."""
    partitions = {cell for part in table.parts for cell in part.partition}
    own = [name for name, cell in columns.items() if cell not in partitions] or list(columns)
    blank = pl.select(pl.all_horizontal(table.cells[name].is_null() for name in own))
    table = table.without(blank.to_series(), "blank rows")
    same = (table.cells[name].eq_missing(columns[name].strip()) for name in own)
    return table.without(pl.select(pl.all_horizontal(same)).to_series(), "repeated headers")


def _complete(table: Table) -> Table:
    for group in table.layout.needed:
        if group[0] not in table.layout.ids:
            continue
        names = [name for name in group if name in table.cells.columns]
        empty = pl.select(pl.all_horizontal(table.cells[name].is_null() for name in names))
        wrong, what = empty.to_series(), " or ".join(names)
        if wrong.any() and not table.config.skip_incomplete:
            fix = table.setting("skip_incomplete = true")
            table.refuse(wrong, f"no {what}; fill it in, or {fix} to leave such rows out")
        table = table.without(wrong, f"rows with no {what}")
    return table
