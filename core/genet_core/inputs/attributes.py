"""The four kinds of attribute, and the one spelling that each value is stored in."""

import math
import re
from collections.abc import Iterable, Mapping
from typing import Any, Literal

from genet_core.errors import QUOTED, RequestError
from genet_core.inputs.times import instant, is_iso_date, iso_time

Kind = Literal["category", "date", "number", "text"]
Value = list[str] | float | str  # A date is held as its epoch seconds.
Attributes = dict[str, Value]

ORDERED: tuple[Kind, ...] = ("date", "number")
COORDINATE_LIMITS = {"lat": 90, "lon": 180}
_WHOLE_DECIMAL = re.compile(r"-?\d+\.0")


def label(value: object) -> str:
    """Spell a category: 274, 274.0 and "274" are one label, as are true and "True"."""
    text = str(value).strip()
    if text.lower() in ("true", "false"):
        return text.lower()
    return text[:-2] if text.endswith(".0") and _WHOLE_DECIMAL.fullmatch(text) else text


def number(value: object, field: str) -> float:
    """Read a finite number, also from its spelling."""
    try:
        amount = float(str(value))
    except ValueError:
        amount = math.nan
    if not math.isfinite(amount):
        raise RequestError(field, f"expected a finite number, got {str(value)[:QUOTED]!r}")
    return amount


def date(value: object, field: str, now: float | None = None) -> float:
    """Read a date. Given `now`, it may also be an offset from that."""
    try:
        return instant(value, now)
    except ValueError as error:
        offsets = "" if now is None else ', or an offset in s, m, h, d, w or y, such as "now-7d"'
        raise RequestError(field, f"{error}{offsets}") from None


def shown(attributes: Attributes, kinds: Mapping[str, Kind]) -> Attributes:
    """The attributes as people write them: each date in ISO 8601, and midnight as the day alone."""
    return {
        name: iso_time(value).removesuffix("T00:00:00Z")
        if isinstance(value, float) and kinds.get(name) == "date"
        else value
        for name, value in attributes.items()
    }


def kind_of(name: str, value: object) -> Kind:
    """The kind of an attribute that has none yet, from one value."""
    if name == "title":
        return "text"
    if name in COORDINATE_LIMITS or type(value) in (int, float):
        return "number"
    return "date" if is_iso_date(value) else "category"


def kinds_of(rows: Iterable[Mapping[str, Any]]) -> dict[str, Kind]:
    """For each attribute that has a value, a kind that all of its values fit."""
    kinds: dict[str, Kind] = {}
    for row in rows:
        for name, value in row.items():
            if value not in (None, "", []) and kinds.get(name) != "category":
                kind = kind_of(name, value)
                kinds[name] = kind if kinds.get(name, kind) == kind else "category"
    return kinds


def coerce(attributes: Mapping[str, Any], kinds: Mapping[str, Kind]) -> dict[str, Value | None]:
    """Give JSON attributes their stored form. None, which removes an attribute, stays None."""
    return {
        name: _coerce(name, value, kinds.get(name) or kind_of(name, value))
        for name, value in attributes.items()
    }


def updated(
    attributes: Attributes, changes: Mapping[str, Any], kinds: Mapping[str, Kind]
) -> Attributes:
    """The attributes with the changes laid over them.

    A change was checked when it was stored; if a later model gives its attribute a kind that it
    does not fit, it counts as missing.
    """
    result = dict(attributes)
    for name, value in changes.items():
        try:
            fitted = _coerce(name, value, kinds.get(name) or kind_of(name, value))
        except RequestError:
            fitted = None
        if fitted is None:
            result.pop(name, None)
        else:
            result[name] = fitted
    return result


def _coerce(name: str, value: Any, kind: Kind) -> Value | None:
    if value is None or value == "":
        return None
    if kind == "number":
        amount = number(value, f"attributes.{name}")
        if abs(amount) > (limit := COORDINATE_LIMITS.get(name, math.inf)):
            raise RequestError(f"attributes.{name}", f"expected -{limit} to {limit}, got {amount}")
        return amount
    if kind == "date":
        return date(value, f"attributes.{name}")
    parts = value if isinstance(value, list | tuple) else str(value).split("|")
    if kind == "text":
        return "|".join(map(str, parts))
    return list(dict.fromkeys(filter(None, map(label, parts)))) or None
