"""The items and users tables: the kind of each attribute, and its typed values."""

import re
from collections.abc import Mapping

import polars as pl

from genet_core.errors import QUOTED, DataError
from genet_core.inputs.attributes import COORDINATE_LIMITS, Kind, label
from genet_training.data.amounts import amounts, unreadable, with_decimal, written
from genet_training.data.columns import attribute_name
from genet_training.data.config import FILE_NAME, AttributesConfig
from genet_training.data.table import Table

NUMERIC_SHARE = 0.9  # A column with this share of numbers is numeric, and the rest are mistakes.
FEW_ROWS = 40  # In so few rows, varied whole numbers may still be codes.
SPACES_IN_TEXT = 3  # A text has this many spaces on average, and a label fewer.
JOINED_SHARE = 0.1  # A column holds lists of labels if a larger share of its values has a "|".

# The last of a name's words that is listed here hints at its kind: `brand_name`, `category_count`.
HINTS: dict[Kind, str] = {
    "text": "title description summary text bio overview synopsis",
    "category": "id code brand category categories genre genres tag tags type class group zip "
    "postcode seller store shop vendor author artist country region city department sku isbn ean",
    "number": "price cost amount cents year age count quantity qty stock inventory weight height "
    "width length duration runtime minutes pages rank score rating views likes sales income",
}


def typed(table: Table, config: AttributesConfig, settled: Mapping[str, Kind]) -> pl.DataFrame:
    """One row an id, the id first, and each attribute in the form of its kind."""
    key = table.layout.names[0]
    total = table.cells[key].str.contains(r"(?i)^(grand )?totals?:?$")
    last = table.rows.is_in(table.rows.tail(1).implode())
    table = table.without(total & last, "closing rows of totals")
    table = table.without(~table.cells[key].is_last_distinct(), f"earlier rows of the same {key}")
    declared = _by_attribute(table, "kinds", config.kinds)
    joiners = _by_attribute(table, "split", config.split)
    columns = [table.cells[key]]
    for cells in table.cells.drop(key):
        if cells.count() or cells.name in declared:
            joiner = joiners.get(cells.name)
            kind = declared.get(cells.name) or ("category" if joiner else None)
            kind = kind or settled.get(cells.name) or infer(cells)
            columns.append(_values(table, cells, kind, joiner or "|"))
        elif len(cells):
            table.note(f"{cells.name} is empty, and not used")
    return pl.DataFrame(columns)


def infer(cells: pl.Series) -> Kind:
    """The kind of a column, from its name and values. Whole numbers are codes unless hinted."""
    hint = _hint(cells.name)
    if cells.name in COORDINATE_LIMITS:
        return "number"
    if cells.name == "name":
        return "text"
    if hint in ("text", "category"):
        return hint
    values = written(cells).drop_nulls()
    numbers = with_decimal(values, ".").fill_null(with_decimal(values, ",")).drop_nulls()
    if hint == "number" and len(numbers) >= len(values) / 2:
        return "number"
    varied = values.n_unique() > len(values) / 2
    if len(numbers) and len(numbers) >= NUMERIC_SHARE * len(values):
        if (numbers != numbers.round()).any():
            return "number"
        padded = values.str.contains(r"^0\d").any()
        return "number" if varied and len(values) > FEW_ROWS and not padded else "category"
    wordy = values.str.count_matches(" ").sum() >= SPACES_IN_TEXT * len(values)
    joined = values.str.contains("|", literal=True).sum() > JOINED_SHARE * len(values)
    return "text" if varied and wordy and not joined else "category"


def _hint(name: str) -> Kind | None:
    words = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+", name)]
    if words[-1:] == ["name"] and words[0] in ("item", "product", "movie", "book", "place"):
        return "text"
    hints = (kind for word in words[::-1] for kind, usual in HINTS.items() if word in usual.split())
    return next(hints, None)


def _values(table: Table, cells: pl.Series, kind: Kind, joiner: str) -> pl.Series:
    if kind == "number":
        values = _numbers(table, cells)
    elif cells.name in COORDINATE_LIMITS:
        raise DataError(f"{FILE_NAME}: {cells.name} is a coordinate, so its kind is number")
    else:
        values = _categories(cells, joiner) if kind == "category" else cells
    missing = f" ({values.null_count():,} of {len(values):,} missing)" if values.has_nulls() else ""
    table.note(f"{cells.name} is {'text' if kind == 'text' else f'a {kind}'}{missing}")
    return values


def _numbers(table: Table, cells: pl.Series) -> pl.Series:
    numbers = amounts(table, cells.name)
    if len(junk := cells.filter(unreadable(table, numbers))):
        table.note(
            f"{cells.name} values that are not numbers and count as missing, "
            f"such as {junk[0][:QUOTED]!r}: {len(junk):,}"
        )
    limit = COORDINATE_LIMITS.get(cells.name)
    if limit and (outside := numbers.abs() > limit).any():
        value = cells.filter(outside)[0]
        table.refuse(
            outside,
            f"{cells.name} {value} is outside -{limit} to {limit}; are lat and lon swapped?",
        )
    return numbers


def _categories(cells: pl.Series, joiner: str) -> pl.Series:
    parts = cells.str.split(joiner)
    spellings = parts.explode().drop_nulls().unique()
    labels = pl.Series([label(spelling) or None for spelling in spellings], dtype=pl.String)
    spelt = pl.element().replace(spellings, labels).drop_nulls()
    lists = pl.lit(parts.list.eval(spelt).list.unique(maintain_order=True))
    return pl.select(pl.when(lists.list.len() > 0).then(lists).alias(cells.name)).to_series()


def _by_attribute[Setting](
    table: Table, key: str, settings: dict[str, Setting]
) -> dict[str, Setting]:
    names = table.cells.drop(table.layout.names[0]).columns
    tidy = {name if name in names else attribute_name(name): it for name, it in settings.items()}
    if unknown := sorted(tidy.keys() - names):
        raise DataError(
            f"{FILE_NAME}: {table.layout.name}.{key}.{unknown[0]}: {table.file} has no such "
            f"attribute; found {', '.join(names) or 'none'}"
        )
    return tidy
