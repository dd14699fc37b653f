"""Numbers as people write them: 1234.5, 1,234.50, 1.234,5 or $9.50."""

import polars as pl

from genet_training.data.currencies import priced, thousands_mark, without_currency
from genet_training.data.table import Table

MISSING_MARKS = ["na", "n/a", "#n/a", "nan", "null", "none", "?", "\\n", "unknown"]
_DECORATION = r"[\s'\u2019]|%$"
_NO_CENTS = r"[.,:/]\p{Pd}+$"  # as in 199,- or 500/-
_NEGATIVE = r"^(?:\u2212(.+)|\((.+)\)|(.+)-)$"


def written(cells: pl.Series) -> pl.Series:
    """The cells, with null for every way of writing "no value"."""
    absent = cells.str.to_lowercase().is_in(MISSING_MARKS) | cells.str.contains(r"^\p{Pd}+$")
    return cells.set(absent.fill_null(False), None)


def with_decimal(cells: pl.Series, decimal: str) -> pl.Series:
    """The cells as finite numbers, given their decimal mark; null where one is no such number."""
    group = "," if decimal == "." else "."
    text = without_currency(cells).str.replace_all(_DECORATION, "").str.replace(_NO_CENTS, "")
    text = text.str.replace(_NEGATIVE, "-$1$2$3")
    grouped = rf"^[-+]?[1-9]\d{{0,2}}([{group}]\d{{2,3}})*[{group}]\d{{3}}([{decimal}]\d*)?$"
    misplaced = text.str.contains(group, literal=True) & ~text.str.contains(grouped)
    plain = text.str.replace_all(group, "", literal=True).str.replace(",", ".", literal=True)
    numbers = plain.cast(pl.Float64, strict=False)
    return numbers.set((misplaced | ~numbers.is_finite()).fill_null(False), None)


def amounts(table: Table, name: str) -> pl.Series:
    """A column as numbers; null where a cell is none. The column settles its own decimal mark."""
    cells = table.column(name)
    spellings = cells.drop_nulls().unique(maintain_order=True)
    numbers = with_decimal(spellings, table.config.decimal or _decimal_mark(table, spellings))
    return cells.replace_strict(spellings, numbers, default=None, return_dtype=pl.Float64)


def unreadable(table: Table, numbers: pl.Series) -> pl.Series:
    """Which cells of a column hold something, but gave no number."""
    cells, empty = table.column(numbers.name), numbers.is_null()
    return empty & cells.is_in(written(cells.filter(empty).unique()).drop_nulls().implode())


def _decimal_mark(table: Table, spellings: pl.Series) -> str:
    point, comma = with_decimal(spellings, "."), with_decimal(spellings, ",")
    only_point = spellings.filter(point.is_not_null() & comma.is_null())
    only_comma = spellings.filter(comma.is_not_null() & point.is_null())
    if len(only_point) and len(only_comma):
        both = f"both {only_point[0]!r} and {only_comma[0]!r}"
        wrong = table.cells[spellings.name] == only_comma[0]
        table.refuse(wrong, f"{spellings.name} has {both}; use one decimal mark throughout")
    if len(only_point) or len(only_comma):
        return "." if len(only_point) else ","
    doubtful = spellings.filter(point != comma)
    if mark := thousands_mark(doubtful):
        return "." if mark == "," else ","
    # 1.234 is an ordinary decimal, unless semicolons or a currency suggest grouping by dots.
    if not any(part.source.separator == ";" for part in table.parts):
        foreign = priced(doubtful) & ~doubtful.str.contains(r"^[$£]|USD|GBP")
        doubtful = doubtful.filter(doubtful.str.contains(",", literal=True) | foreign)
    if len(doubtful):
        fix = table.setting('decimal = "." or decimal = ","')
        wrong = table.cells[spellings.name] == doubtful[0]
        table.refuse(wrong, f"{spellings.name} {doubtful[0]!r} is ambiguous; {fix}")
    return "."
