"""A column of times: the rules of `genet_core.inputs.times`, applied to millions of cells at once.

A whole column can also settle what one value cannot: whether 03/04/2021 puts the day first.
"""

from typing import NoReturn

import polars as pl

from genet_core.errors import QUOTED, DataError
from genet_core.inputs.times import EARLIEST, EPOCH_UNITS, LATEST, epoch_seconds
from genet_training.data.amounts import written
from genet_training.data.table import Table

ISO_FORMATS = [f"%Y-%m-%d{gap}%H:%M:%S%.f{zone}" for zone in ("%#z", "") for gap in "T "]
DATE_FORMATS = [
    *(mark.join(order) for mark in "/-." for order in (
        ("%Y", "%m", "%d"), ("%d", "%m", "%Y"), ("%m", "%d", "%Y")
    )),
    "%d %B %Y", "%d-%B-%Y", "%B %d, %Y", "%B %d %Y", "%a, %d %B %Y", "%A, %B %d, %Y",
]  # fmt: skip
CLOCK_FORMATS = ["", " %H:%M", " %H:%M:%S%.f", " %H:%M:%S%.f %#z", " %I:%M %p", " %I:%M:%S %p"]


def moments(table: Table, time_format: str | None) -> tuple[pl.Series, pl.Series]:
    """Each row's epoch seconds (null for order alone or no time), and the key that sorts it."""
    cells = table.column("timestamp")
    if time_format:
        seconds = key = _by_setting(table, time_format)
    else:
        numbers = cells.cast(pl.Float64, strict=False)
        order = numbers.set(
            ~(numbers.is_finite() & (numbers < EPOCH_UNITS[0][0])).fill_null(False), None
        )
        seconds = _from_text(table, _from_numbers(numbers), order)
        key = seconds.fill_null(order)
    if 0 < key.null_count() < len(key):
        table.note(f"rows with no time, each kept after the row above it: {key.null_count():,}")
    if seconds.count() < key.count():
        table.note(
            f"times that are small numbers, giving order alone: {key.count() - seconds.count():,}"
        )
    return seconds, key.fill_null(strategy="forward")


def _from_numbers(numbers: pl.Series) -> pl.Series:
    number = pl.lit(numbers)
    units = (pl.when(number >= least).then(number / ticks) for least, ticks in EPOCH_UNITS[::-1])
    return pl.select(_plausible(pl.coalesce(units))).to_series()


def _from_text(table: Table, seconds: pl.Series, order: pl.Series) -> pl.Series:
    """Fill in the times that are not plain numbers, by the quickest way that reads them."""
    cells = table.column("timestamp")
    for spelling in ISO_FORMATS:
        rest = cells.set(seconds.is_not_null() | order.is_not_null(), None)
        if rest.count() and _parse(rest.drop_nulls().head(100), spelling).count():
            seconds = seconds.fill_null(_parse(rest, spelling))
    rest = cells.filter(seconds.is_null() & order.is_null())
    spellings = written(rest.unique(maintain_order=True)).drop_nulls()
    if spellings.is_empty():
        return seconds
    found = _unusual(table, spellings)
    return seconds.fill_null(cells.replace_strict(spellings, found, default=None))


def _unusual(table: Table, spellings: pl.Series) -> pl.Series:
    """Read one value at a time, as the service does; else as one spelling of dates."""
    seconds = []
    for text in spellings:
        try:
            seconds.append(epoch_seconds(text))
        except ValueError:
            rest = spellings[len(seconds) :]
            return pl.Series(seconds, dtype=pl.Float64).append(_local(table, rest))
    return pl.Series(seconds, dtype=pl.Float64)


def _local(table: Table, spellings: pl.Series) -> pl.Series:
    fits = {
        date: pl.select(pl.coalesce(_parse(spellings, date + clock) for clock in CLOCK_FORMATS))
        .to_series()
        for date in DATE_FORMATS
        if any(_parse(spellings[:1], date + clock).count() for clock in CLOCK_FORMATS)
    }  # fmt: skip
    whole = {date: seconds for date, seconds in fits.items() if not seconds.null_count()}
    for date, seconds in whole.items():
        if all(seconds.equals(other) for other in whole.values()):
            table.note(f"read dates as {date}")
            return seconds
    best = min(fits.values(), key=pl.Series.null_count, default=None)
    stray = spellings[0] if whole or best is None else spellings.filter(best.is_null())[0]
    return _refuse(table, stray)


def _refuse(table: Table, stray: str) -> NoReturn:
    fault = f"{stray!r} is not written as the other times are"
    try:
        epoch_seconds(stray)
    except ValueError as error:
        fault = str(error)
    fix = table.setting('the format, such as time_format = "%d-%m-%Y %H:%M",')
    table.refuse(table.cells["timestamp"] == stray, f"timestamp {fault}, or {fix}")


def _by_setting(table: Table, time_format: str) -> pl.Series:
    cells = written(table.column("timestamp"))
    try:
        seconds = _parse(cells, time_format.replace(".%f", "%.f"))
    except pl.exceptions.PolarsError as error:
        cause = str(error).splitlines()[0]
        raise DataError(f"time_format {time_format!r} cannot be used: {cause}") from None
    if (wrong := seconds.is_null() & cells.is_not_null()).any():
        value = cells.filter(wrong)[0]
        table.refuse(
            wrong, f"timestamp {value[:QUOTED]!r} does not fit time_format {time_format!r}"
        )
    return seconds


def _parse(cells: pl.Series, spelling: str) -> pl.Series:
    moment = pl.lit(cells).str.to_datetime(spelling, time_unit="us", strict=False, cache=False)
    return pl.select(_plausible(moment.dt.epoch("us") / 1e6)).to_series()


def _plausible(seconds: pl.Expr) -> pl.Expr:
    return pl.when(seconds.is_between(EARLIEST, LATEST, closed="left")).then(seconds)
