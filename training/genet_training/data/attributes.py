"""The items and users tables: the kind of each attribute, and its typed values."""

import re
from collections.abc import Mapping
from dataclasses import replace

import polars as pl

from genet_core.errors import QUOTED, DataError
from genet_core.inputs.attributes import COORDINATE_LIMITS, Kind, label
from genet_training.data.amounts import amounts, unreadable, with_decimal, written
from genet_training.data.columns import attribute_name
from genet_training.data.config import FILE_NAME, AttributesConfig
from genet_training.data.currencies import PRICE_NAMES, currencies, priced
from genet_training.data.dataset import DTYPES
from genet_training.data.moments import dates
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
    "number": f"{PRICE_NAMES} cents year age count quantity qty stock inventory weight "
    "height width length duration runtime minutes pages rank score rating views likes sales income",
}
# Only under such a name are numbers read as dates.
DATE_NAME = re.compile(r"(^| )(date|timestamp|at$|published|released|created|added|updated)( |$)")
# Under such a name, commas join labels.
LIST_NAME = re.compile(r"(^| )(tags?|genres?|categor(y|ies)|keywords|labels)( (ids|list|names))?$")
_PHRASE = r">|, [^,]*( & | and )[^,]*$"  # one category: "Clothing, Shoes & Jewelry"


def typed(table: Table, config: AttributesConfig, settled: Mapping[str, Kind]) -> pl.DataFrame:
    """One row an id, the id first, and each attribute in the form of its kind."""
    key = table.layout.names[0]
    total = table.cells[key].str.contains(r"(?i)^(grand )?totals?:?$")
    last = pl.int_range(len(total), eager=True) == len(total) - 1
    table = _merged(table.without(total & last, "closing rows of totals"), key)
    declared = _by_attribute(table, "kinds", config.kinds)
    joiners = _by_attribute(table, "split", config.split)
    columns = [table.cells[key]]
    for cells in table.cells.drop(key):
        if cells.count() or cells.name in declared:
            joiner = joiners.get(cells.name)
            kind = declared.get(cells.name) or ("category" if joiner else None)
            kind = kind or settled.get(cells.name) or infer(cells, config.date_format)
            columns.append(_values(table, cells, kind, joiner, config.date_format))
        elif len(cells):
            table.note(f"{cells.name} is empty, and not used")
    return pl.DataFrame(columns)


def infer(cells: pl.Series, date_format: str | None = None) -> Kind:
    """The kind of a column, from its name and values. Whole numbers are codes unless hinted."""
    hint = _hint(cells.name)
    if cells.name in COORDINATE_LIMITS:
        return "number"
    if cells.name == "name":
        return "text"
    values = written(cells).drop_nulls()
    dated = hint != "number" and bool(DATE_NAME.search(_words(cells.name)))
    if (dated or hint not in ("text", "category")) and _are_dates(values, dated, date_format):
        return "date"
    if hint in ("text", "category"):
        return hint
    numbers = with_decimal(values, ".").fill_null(with_decimal(values, ",")).drop_nulls()
    if hint == "number" and len(numbers) >= len(values) / 2:
        return "number"
    varied = values.n_unique() > len(values) / 2
    if len(numbers) and len(numbers) >= NUMERIC_SHARE * len(values):
        if (numbers != numbers.round()).any() or priced(values).sum() > len(values) / 2:
            return "number"
        padded = values.str.contains(r"^0\d").any()
        return "number" if varied and len(values) > FEW_ROWS and not padded else "category"
    wordy = values.str.count_matches(" ").sum() >= SPACES_IN_TEXT * len(values)
    joined = values.str.contains("|", literal=True).sum() > JOINED_SHARE * len(values)
    return "text" if varied and wordy and not joined else "category"


def _merged(table: Table, key: str) -> Table:
    """One row an id, with the last value that any of its rows gives each attribute."""
    earlier = ~table.cells[key].is_last_distinct()
    if not earlier.any():
        return table
    table.note(f"rows merged with a later one of the same {key}: {earlier.sum():,}")
    cells = table.cells.select(pl.all().forward_fill().over(key))
    return replace(table, cells=cells.filter(~earlier), origins=table.origins.filter(~earlier))


def _are_dates(values: pl.Series, numbers_too: bool, date_format: str | None) -> bool:
    """A date that is out of range, such as 9999-12-31 for "never", does not count against."""
    values = values.filter(~values.str.contains(r"^(0000|0001|9999)-\d\d-\d\d"))
    likely = values.str.contains(r"\d" if date_format else r"\d{4}")
    if not numbers_too:
        likely &= values.cast(pl.Float64, strict=False).is_null()
    enough = max(NUMERIC_SHARE * len(values), 1)
    return likely.sum() >= enough and dates(values.filter(likely), date_format)[0].count() >= enough


def _words(name: str) -> str:
    return " ".join(re.findall(r"[A-Z]?[a-z]+", name)).lower()


def _hint(name: str) -> Kind | None:
    words = _words(name).split()
    if words[-1:] == ["name"] and words[0] in ("item", "product", "movie", "book", "place"):
        return "text"
    hints = (kind for word in words[::-1] for kind, usual in HINTS.items() if word in usual.split())
    return next(hints, None)


def _values(
    table: Table, cells: pl.Series, kind: Kind, joiner: str | None, date_format: str | None
) -> pl.Series:
    if kind == "number":
        values = _numbers(table, cells)
    elif cells.name in COORDINATE_LIMITS:
        raise DataError(f"{FILE_NAME}: {cells.name} is a coordinate, so its kind is number")
    elif kind == "date":
        values = _dates(table, cells, date_format)
    elif kind == "category":
        values = _categories(cells if joiner else _commas_as_bars(table, cells), joiner or "|")
    else:
        values = cells
    missing = f" ({values.null_count():,} of {len(values):,} missing)" if values.has_nulls() else ""
    table.note(f"{cells.name} is {'text' if kind == 'text' else f'a {kind}'}{missing}")
    return values


def _numbers(table: Table, cells: pl.Series) -> pl.Series:
    numbers = amounts(table, cells.name)
    _note_junk(table, numbers, "numbers")
    if len(signs := currencies(cells.filter(numbers.is_not_null()).unique())) > 1:
        table.note(f"{cells.name} is in {', '.join(signs)}, and is not converted")
    limit = COORDINATE_LIMITS.get(cells.name)
    if limit and (outside := numbers.abs() > limit).any():
        value = cells.filter(outside)[0]
        table.refuse(
            outside,
            f"{cells.name} {value} is outside -{limit} to {limit}; are lat and lon swapped?",
        )
    return numbers


def _dates(table: Table, cells: pl.Series, date_format: str | None) -> pl.Series:
    seconds, spelling = dates(cells, date_format)
    wrong = unreadable(table, seconds.alias(cells.name))
    if wrong.sum() > seconds.count():
        fix = table.setting('the format, such as date_format = "%d/%m/%Y",')
        value = cells.filter(wrong)[0][:QUOTED]
        table.refuse(wrong, f"{cells.name} {value!r} is no date, or is ambiguous; {fix}")
    if spelling:
        table.note(f"read {cells.name} as {spelling}")
    _note_junk(table, seconds.alias(cells.name), "dates")
    return (seconds * 1e6).round().cast(pl.Int64).cast(DTYPES["date"]).alias(cells.name)


def _note_junk(table: Table, values: pl.Series, what: str) -> None:
    if len(junk := table.cells[values.name].filter(unreadable(table, values))):
        table.note(
            f"{values.name} values that are not {what} and count as missing, "
            f"such as {junk[0][:QUOTED]!r}: {len(junk):,}"
        )


def _commas_as_bars(table: Table, cells: pl.Series) -> pl.Series:
    """Commas join tags, genres and categories, unless the column has arrays or bars for that."""
    name = LIST_NAME.search(_words(cells.name))
    if not name or cells.name in table.arrays or cells.str.contains("|", literal=True).any():
        return cells
    joined = cells.str.replace_all(",", "|", literal=True)
    if name[2] == "category":
        joined = cells.zip_with(cells.str.contains(_PHRASE).fill_null(False), joined)
    # A list that pandas wrote as text, such as ['Wool', 'Red'].
    spelt = cells.str.contains(r"""^\[(['"].*['"])?\]$""").fill_null(False)
    bare = cells.str.replace_all(r"""^\[['"]?|['"]?\]$|['"], ?['"]""", "|")
    joined = bare.zip_with(spelt, joined.str.replace(r"^\[([\d| ]+)\]$", "$1"))
    if not joined.equals(cells):
        table.note(f"{cells.name} is split at commas; `split` names another joiner")
    return joined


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
