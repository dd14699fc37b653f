"""The three kinds of attribute, and the one spelling that each value is stored in."""

import math
import re
from collections.abc import Iterable, Mapping
from typing import Any, Literal

from genet_core.errors import QUOTED, RequestError

Kind = Literal["category", "number", "text"]
Value = list[str] | float | str
Attributes = dict[str, Value]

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


def kind_of(name: str, value: object) -> Kind:
    """The kind of an attribute that has none yet, from one value."""
    if name == "title":
        return "text"
    return "number" if name in COORDINATE_LIMITS or type(value) in (int, float) else "category"


def kinds_of(rows: Iterable[Mapping[str, Any]]) -> dict[str, Kind]:
    """For each attribute that has a value, a kind that all of its values fit."""
    kinds: dict[str, Kind] = {}
    for row in rows:
        for name, value in row.items():
            if value not in (None, "", []) and kinds.get(name, "number") == "number":
                kinds[name] = kind_of(name, value)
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
    parts = value if isinstance(value, list | tuple) else str(value).split("|")
    if kind == "text":
        return "|".join(map(str, parts))
    return list(dict.fromkeys(filter(None, map(label, parts)))) or None
