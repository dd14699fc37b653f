"""The result of an SQL query. The database's URL is a secret, and stays in this file."""

import os
import re
from collections.abc import Mapping, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import polars as pl

from genet_core.errors import DataError
from genet_training.data.config import FILE_NAME
from genet_training.data.parquet import from_bytes
from genet_training.data.source import Rows, Source, counted

_BATCH = 20_000  # rows
_READ_ONLY = {
    "postgresql": "SET TRANSACTION READ ONLY",
    "sqlite": "PRAGMA query_only = ON",
    "mysql": "SET SESSION TRANSACTION READ ONLY",
    "mariadb": "SET SESSION TRANSACTION READ ONLY",
}


class Query(Source):
    """It runs in a transaction that is never committed."""

    def __init__(self, name: str, query: str, variable: str) -> None:
        if not os.environ.get(variable):
            raise DataError(
                f"{name} needs the URL of a database in the variable {variable}, such as "
                f"postgresql://user:password@host/shop; url_variable in {FILE_NAME} names another"
            )
        try:
            self.header, self.cells = _fetch(query, os.environ[variable])
            return
        except ModuleNotFoundError as error:
            fault = (
                f"needs {error.name}: install it, or for PostgreSQL and SQLite install "
                "genet-recommender with its `sql` extra, as in pip install '.[sql]'"
            )
        except Exception as error:  # Each driver has exceptions of its own.
            cause = _masked(str(getattr(error, "orig", error)), os.environ[variable])
            fault = f"failed on the database in {variable}: {cause.partition('\n')[0][:300]}"
        # Raised outside the handlers, so that it does not carry the driver's error along.
        raise DataError(f"{name} {fault}")

    def rows(self, places: Mapping[str, int]) -> Rows:
        cells = pl.DataFrame({name: self.cells[:, at] for name, at in places.items()})
        return Rows(cells, counted(1, len(cells)))


def _fetch(query: str, url: str) -> tuple[list[str], pl.DataFrame]:
    from sqlalchemy import NullPool, create_engine

    engine = create_engine(re.sub(r"^postgres:", "postgresql:", url.strip()), poolclass=NullPool)
    file = engine.url.database or ""
    if engine.name == "sqlite" and not file.startswith("file:") and not Path(file).is_file():
        raise FileNotFoundError("there is no such file")  # SQLite would create it.
    with engine.connect() as connection:
        if engine.name in _READ_ONLY:
            connection.exec_driver_sql(_READ_ONLY[engine.name])
        options = {"stream_results": True, "no_parameters": True}
        with connection.exec_driver_sql(query, execution_options=options) as result:
            header = list(result.keys())
            frames = [pl.DataFrame([_texts([]) for _ in header])]
            for rows in result.partitions(_BATCH):
                frames.append(pl.DataFrame([_texts(values) for values in zip(*rows, strict=True)]))
    return header, pl.concat(frames)


def _texts(values: Sequence[Any]) -> pl.Series:
    """One column of SQLite may hold values of any types."""
    if set(map(type, values)) - {type(None)} == {bytes}:
        return from_bytes(pl.Series(values, dtype=pl.Binary))
    return pl.Series([None if value is None else _text(value) for value in values], dtype=pl.String)


def _text(value: object) -> str:
    if isinstance(value, list):
        return "|".join(_text(inner) for inner in value if inner is not None)
    if isinstance(value, Decimal):
        return re.sub(r"\.0+$", "", f"{value:f}")
    return str(value).lower() if isinstance(value, bool) else str(value)


def _masked(message: str, url: str) -> str:
    """Without any word of a URL that may hold a password, which a driver may have cut anywhere."""
    if re.fullmatch(r"sqlite:[^@=]*", url):
        return message
    secret = re.sub(r"^[\w+]+://|(?<=[?&])\w+=", " ", url)
    words = set(re.findall(r"[^\W_]+", f"{secret} {unquote(secret)}".lower()))
    return re.sub(r"[^\W_]+", lambda word: "***" if word[0].lower() in words else word[0], message)
