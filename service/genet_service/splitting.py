"""Checks a write of any size, and cuts it into bodies that keep to the service's limits."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from pydantic import ValidationError

from genet_core.errors import RequestError
from genet_service.fields import MAX_BODY_BYTES, MAX_BODY_VALUES, MAX_FRIENDS_A_WRITE, MAX_ROWS
from genet_service.frames import is_frame, plain_fields, records
from genet_service.refusals import refusals
from genet_service.schemas import Body

_ENVELOPE = 32  # bytes or values around the rows of a body, at most
_LIMITS = MAX_ROWS, MAX_BODY_BYTES - _ENVELOPE, MAX_BODY_VALUES - _ENVELOPE, MAX_FRIENDS_A_WRITE


def parts(table: str, schema: type[Body], rows: Iterable[Any]) -> list[list[bytes]]:
    """The rows as JSON, in order, in as few parts as can be sent. There is always one."""
    found: list[list[bytes]] = [[]]
    used = [0] * len(_LIMITS)
    for row in _checked(table, schema, _from_frame(rows, schema) if is_frame(rows) else rows):
        text = row.model_dump_json(exclude_defaults=True).encode()
        values = sum(map(text.count, b",[{")) + 1
        needs = [1, len(text) + 1, values, len(getattr(row, "friends", None) or ())]
        used = [so_far + need for so_far, need in zip(used, needs, strict=True)]
        if found[-1] and any(total > limit for total, limit in zip(used, _LIMITS, strict=True)):
            found.append([])
            used = needs
        found[-1].append(text)
    return found


def _checked(table: str, schema: type[Body], rows: Iterable[Any]) -> Iterator[Body]:
    for at, row in enumerate(rows):
        try:
            yield schema.model_validate(plain_fields(row) if isinstance(row, Mapping) else row)
        except ValidationError as error:
            first = refusals(error)[0]
            field = f"{table}.{at}.{first.field}".removesuffix(".body")
            raise RequestError(field, first.message) from None


def _from_frame(frame: Any, schema: type[Body]) -> Iterator[dict[str, Any]]:
    """Where rows have attributes, every column that is not a field of theirs is one."""
    fields = schema.model_fields.keys()
    for row in records(frame):
        if "attributes" in fields and (
            others := {name: row.pop(name) for name in [*row] if name not in fields}
        ):
            row["attributes"] = row.get("attributes", {}) | others
        yield row
