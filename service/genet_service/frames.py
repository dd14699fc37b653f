"""Data frames, arrays and their scalars as plain Python, without importing their libraries."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import date
from decimal import Decimal
from typing import Any
from uuid import UUID

ID_FIELDS = {"user_id", "session_id", "item_id", "event_id"}
IDS_FIELDS = {"items", "candidates", "exclude", "friends"}


def plain(value: Any) -> Any:
    """A value as JSON would hold it."""
    if type(value) in (str, int, float, bool):
        return value
    if isinstance(value, Mapping):
        return {name: plain(one) for name, one in value.items()}
    if isinstance(value, list | tuple | set | range):
        return [plain(one) for one in value]
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, Decimal):
        return int(value) if value == value.to_integral_value() else float(value)
    if isinstance(value, UUID):
        return str(value)
    to_python = getattr(value, "tolist", None) or getattr(value, "to_list", None)
    return plain(to_python()) if to_python else value


def plain_id(value: Any) -> Any:
    """pandas turns a column of whole ids into floats as soon as one is missing."""
    id_ = plain(value)
    return int(id_) if type(id_) is float and id_.is_integer() and abs(id_) <= 2**53 else id_


def plain_fields(fields: Mapping[str, Any]) -> dict[str, Any]:
    """The fields of a request or a row."""
    result = {name: plain(value) for name, value in fields.items()}
    for name in ID_FIELDS.intersection(result):
        result[name] = plain_id(result[name])
    for name in IDS_FIELDS.intersection(result):
        if isinstance(result[name], list):
            result[name] = [plain_id(id_) for id_ in result[name]]
    return result


def is_frame(value: object) -> bool:
    return hasattr(value, "columns")


def with_index(frame: Any) -> Any:
    """A pandas frame with its index among the columns, if that has a name."""
    names = [name for name in frame.index.names if name is not None and name not in frame.columns]
    return frame.reset_index(names) if names else frame


def records(frame: Any) -> Iterator[dict[str, Any]]:
    """The rows of a Polars or pandas frame, each without its missing values."""
    rows: Iterable[Mapping[str, Any]]
    if hasattr(frame, "iter_rows"):
        rows = frame.fill_nan(None).iter_rows(named=True)
    else:
        frame = with_index(frame)
        rows = frame.astype(object).where(frame.notna(), None).to_dict("records")
    return ({name: value for name, value in row.items() if value is not None} for row in rows)
