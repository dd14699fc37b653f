"""Parquet: typed columns, spelt as text so that they take the same way as every other file."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress

import polars as pl

from genet_training.data.files import File, explained
from genet_training.data.source import Rows, Source, counted

# Without this, Polars panics at a zone such as +05:30. Only the instants are used, never the zone.
os.environ.setdefault("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "1")

_UUID = r"^(.{8})(.{4})(.{4})(.{4})(.{12})$"
_CONTROL = r"[\x00-\x08\x0e-\x1f]"


class Parquet(Source):
    """The fields of structs and maps are columns too."""

    def __init__(self, file: File) -> None:
        self.name = file.name
        with explained(file.name):
            frame = pl.scan_parquet(file.seekable(), glob=False, hive_partitioning=False)
            self.frame = _maps_as_structs(frame)
            schema = self.frame.collect_schema()
        self.columns = [
            (".".join((column, *field)), at, field)
            for at, (column, dtype) in enumerate(schema.items())
            for field in _fields(dtype)
        ]
        self.dtypes = schema.dtypes()
        self.header = [column for column, _, _ in self.columns]
        self.nested = {column for column, _, field in self.columns if field}

    def rows(self, places: Mapping[str, int]) -> Rows:
        chosen = {name: self.columns[at] for name, at in places.items()}
        texts = [
            _text(pl.nth(at), self.dtypes[at], field).alias(name)
            for name, (_, at, field) in chosen.items()
        ]
        with explained(self.name):
            cells = self.frame.select(texts).collect()
        return Rows(cells, counted(1, len(cells)))


def _maps_as_structs(frame: pl.LazyFrame) -> pl.LazyFrame:
    for at, (name, dtype) in enumerate(frame.collect_schema().items()):
        if isinstance(dtype, pl.Map):
            column = pl.nth(at).map
            keys = frame.select(column.keys().explode().drop_nulls().unique().sort()).collect()
            if fields := [column.get(key).alias(str(key)) for key in keys.to_series()]:
                frame = frame.with_columns(pl.struct(fields).alias(name))
    return frame


def _fields(dtype: object) -> Iterator[tuple[str, ...]]:
    """The names that lead to each plain value within a type."""
    if isinstance(dtype, pl.Struct):
        yield from ((one.name, *rest) for one in dtype.fields for rest in _fields(one.dtype))
    elif isinstance(dtype, pl.List | pl.Array):
        yield from _fields(dtype.inner)
    else:
        yield ()


def _is_listed(dtype: object, field: tuple[str, ...]) -> bool:
    if isinstance(dtype, pl.Struct):
        return _is_listed(dtype.to_schema()[field[0]], field[1:])
    return isinstance(dtype, pl.List | pl.Array | pl.Map)


def _text(column: pl.Expr, dtype: object, field: tuple[str, ...] = ()) -> pl.Expr:
    """Text, or one flat list of texts where arrays lie on the way to the field."""
    match dtype:
        case pl.Struct():
            at = list(dtype.to_schema()).index(field[0])
            return _text(column.struct[at], dtype.fields[at].dtype, field[1:])
        case pl.List():
            inner = _text(pl.element(), dtype.inner, field)
            return column.list.eval(inner.explode() if _is_listed(dtype.inner, field) else inner)
        case pl.Array():
            return _text(column.arr.to_list(), pl.List(dtype.inner), field)
        case pl.Map():
            return column.map.entries().list.eval(pl.element().struct.json_encode())
        case pl.BaseExtension():
            return _text(column.ext.storage(), dtype.ext_storage())
        case pl.Binary():
            return column.map_batches(from_bytes, pl.String)
        case pl.Datetime():
            return column.to_physical().cast(pl.Datetime(dtype.time_unit)).cast(pl.String)
        case pl.Duration():
            return column.dt.total_seconds().cast(pl.String)
        case pl.Decimal() if dtype.scale:
            return column.cast(pl.String).str.strip_chars_end("0").str.strip_suffix(".")
        case pl.Float16() | pl.Float32() | pl.Float64():
            return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return column.cast(pl.String)


def from_bytes(column: pl.Series) -> pl.Series:
    """Text if the whole column is text. Otherwise hex, with 16 bytes spelt as a UUID."""
    with suppress(pl.exceptions.PolarsError):
        if not (text := column.cast(pl.String)).str.contains(_CONTROL).any():
            return text
    return column.bin.encode("hex").str.replace(_UUID, "$1-$2-$3-$4-$5")
