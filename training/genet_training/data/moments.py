"""A column of times: the rules of `genet_core.inputs.times`, applied to millions of cells at once.

A whole column can also settle what one value cannot: whether 03/04/2021 puts the day first.
"""

from contextlib import suppress
from typing import NoReturn

import polars as pl

from genet_core.errors import QUOTED, DataError
from genet_core.inputs.times import DAY, EARLIEST, EPOCH_UNITS, LATEST, epoch_seconds
from genet_training.data.amounts import unreadable, written
from genet_training.data.table import Table

# A spreadsheet counts days from 1900. These are 1927 to 2119, and cannot be taken for years.
SERIAL_DAYS, SERIAL_1970 = (10_000, 80_000), 25_569
SAMPLE = 100  # A format is tried on a whole column if it reads one of so many cells.
ISO_FORMATS = [
    *(f"%Y-%m-%d{gap}%H:%M:%S%.f{zone}" for zone in ("%#z", "", " UTC") for gap in "T "),
    "%Y-%m-%d", "%Y-%m-%d %H:%M",
]  # fmt: skip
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
    seconds, key, spelling = _read(cells, time_format)
    if (wrong := unreadable(table, key.alias("timestamp"))).any():
        _refuse(table, wrong, time_format)
    if spelling:
        table.note(f"read dates as {spelling}")
    if 0 < key.null_count() < len(key):
        table.note(f"rows with no time, each kept after the row above it: {key.null_count():,}")
    if seconds.count() < key.count():
        table.note(
            f"times that are small numbers, giving order alone: {key.count() - seconds.count():,}"
        )
    return seconds, key.fill_null(strategy="forward")


def timeless(table: Table, time_format: str | None) -> pl.Series:
    """Which rows hold something for their time, but no time."""
    _, key, _ = _read(table.column("timestamp"), time_format)
    return unreadable(table, key.alias("timestamp"))


def dates(cells: pl.Series, date_format: str | None) -> tuple[pl.Series, str | None]:
    """Epoch seconds, null where a cell is no date or is ambiguous, and any local format."""
    given = _by_format(cells, date_format or "%Y%m%d")
    if not date_format:
        given = given.set(cells.str.len_bytes().ne_missing(8), None)
    days = cells.cast(pl.Float64, strict=False)
    serial = days.set(~days.is_between(*SERIAL_DAYS).fill_null(False), None)
    seconds, _, spelling = _read(cells.set(given.is_not_null(), None), None)
    return given.fill_null(seconds).fill_null(((serial - SERIAL_1970) * DAY).round()), spelling


def _read(cells: pl.Series, time_format: str | None) -> tuple[pl.Series, pl.Series, str | None]:
    """The seconds and the keys, by the quickest way that reads them, and any local format."""
    if time_format:
        seconds = _by_format(cells, time_format)
        return seconds, seconds, None
    numbers = cells.cast(pl.Float64, strict=False)
    small = numbers.is_finite() & (numbers < EPOCH_UNITS[0][0])
    order, seconds = numbers.set(~small.fill_null(False), None), _from_numbers(numbers)
    for spelling in ISO_FORMATS:
        rest = cells.set(seconds.is_not_null() | order.is_not_null(), None)
        if not rest.count():
            return seconds, seconds.fill_null(order), None
        if _parse(rest.drop_nulls().head(SAMPLE), spelling).count():
            seconds = seconds.fill_null(_parse(rest, spelling))
    rest = cells.filter(seconds.is_null() & order.is_null())
    spellings = written(rest.unique(maintain_order=True)).drop_nulls()
    found, local = _local(spellings)
    singly = [_as_the_service(text) for text in spellings.set(found.is_not_null(), None)]
    found = found.fill_null(pl.Series(singly, dtype=pl.Float64))
    seconds = seconds.fill_null(cells.replace_strict(spellings, found, default=None))
    return seconds, seconds.fill_null(order), local


def _from_numbers(numbers: pl.Series) -> pl.Series:
    number = pl.lit(numbers)
    units = (pl.when(number >= least).then(number / ticks) for least, ticks in EPOCH_UNITS[::-1])
    return pl.select(_plausible(pl.coalesce(units))).to_series()


def _as_the_service(text: str | None) -> float | None:
    with suppress(ValueError):
        return epoch_seconds(text) if text else None
    return None


def _local(spellings: pl.Series) -> tuple[pl.Series, str | None]:
    """By the format of dates that reads the most, except where a rival reads another day."""
    fits = _fits(spellings, spellings)
    if not fits:
        return spellings.clear(len(spellings)).cast(pl.Float64), None
    date = max(fits, key=lambda date: fits[date].count())
    best = seconds = fits[date]
    for other in (fits | _fits(spellings, spellings.filter(best.is_null()))).values():
        if other.count() == best.count() or other.filter(best.is_null()).count():
            seconds = seconds.set((other != best).fill_null(False), None)
    return seconds, date


def _fits(spellings: pl.Series, sample: pl.Series) -> dict[str, pl.Series]:
    """The spellings as read by each format of dates that fits some of the sample."""
    sample = sample.filter(sample.str.contains(r"\d{4}")).head(SAMPLE)
    return {
        date: _with_any_clock(spellings, date)
        for date in DATE_FORMATS
        if len(sample) and _with_any_clock(sample, date).count()
    }


def _with_any_clock(cells: pl.Series, date: str) -> pl.Series:
    return pl.select(pl.coalesce(_parse(cells, date + it) for it in CLOCK_FORMATS)).to_series()


def _refuse(table: Table, wrong: pl.Series, time_format: str | None) -> NoReturn:
    stray = table.cells["timestamp"].filter(wrong)[0]
    if time_format:
        fault = f"{stray[:QUOTED]!r} does not fit time_format {time_format!r}"
        table.refuse(wrong, f"timestamp {fault}")
    fault = f"{stray[:QUOTED]!r} is not written as the other times are"
    try:
        epoch_seconds(stray)
    except ValueError as error:
        fault = str(error)
    fix = table.setting('the format, such as time_format = "%d-%m-%Y %H:%M",')
    table.refuse(table.cells["timestamp"] == stray, f"timestamp {fault}, or {fix}")


def _by_format(cells: pl.Series, spelling: str) -> pl.Series:
    try:
        return _parse(cells, spelling.replace(".%f", "%.f"))
    except pl.exceptions.PolarsError as error:
        cause = str(error).splitlines()[0]
        raise DataError(f"the time_format or date_format {spelling!r} is wrong: {cause}") from None


def _parse(cells: pl.Series, spelling: str) -> pl.Series:
    moment = pl.lit(cells).str.to_datetime(spelling, time_unit="us", strict=False, cache=False)
    return pl.select(_plausible(moment.dt.epoch("us") / 1e6)).to_series()


def _plausible(seconds: pl.Expr) -> pl.Expr:
    return pl.when(seconds.is_between(EARLIEST, LATEST, closed="left")).then(seconds)
