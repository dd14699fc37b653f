"""Business rules: which items pass a `filter` and lie `near`."""

import operator
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from functools import cached_property
from typing import Any

import numpy as np

from genet_core.catalogue.columns import LiveColumns
from genet_core.catalogue.pool import ItemPool
from genet_core.compiled.arrays import Ints, Mask
from genet_core.errors import RequestError
from genet_core.inputs.attributes import date, label, number
from genet_core.inputs.hyperedges import EARTH_KM
from genet_core.query import Near

_ORDERINGS = {"gt": operator.gt, "gte": operator.ge, "lt": operator.lt, "lte": operator.le}
_LISTS = ("in", "not_in", "all")
OPERATORS = ("eq", "ne", *_LISTS, *_ORDERINGS)
_NAMES_SHOWN = 20


class Eligible:
    """The items that pass some rules. `new` are those of them that the index cannot find."""

    def __init__(self, mask: Mask, new: Ints) -> None:
        self.mask = mask
        self.count = int(np.count_nonzero(mask))
        self.share = self.count / len(mask)
        self.new = ItemPool(new[mask[new]])

    @cached_property
    def pool(self) -> ItemPool:
        return ItemPool(np.flatnonzero(self.mask).astype(np.int32))


def passing(columns: LiveColumns, conditions: Mapping[str, Any], now: float) -> Iterator[Mask]:
    """A mask for each test in a filter, at the time `now`."""
    for name, condition in conditions.items():
        if name not in columns.kinds:
            known = get_close_matches(name, columns.kinds) or sorted(columns.kinds)[:_NAMES_SHOWN]
            advice = f"try {', '.join(known)}" if known else "items have no attributes"
            raise RequestError(f"filter.{name}", f"no item has this attribute; {advice}")
        tests = condition if isinstance(condition, Mapping) else {"eq": condition}
        if not tests:
            raise RequestError(f"filter.{name}", f"give a value, or one of {', '.join(OPERATORS)}")
        for test, operand in tests.items():
            field = f"filter.{name}" + (f".{test}" if tests is condition else "")
            values = _operands(field, test, operand)
            if columns.kinds[name] == "number":
                yield _compare(columns, name, test, [number(value, field) for value in values])
            elif columns.kinds[name] == "date":
                yield _compare(columns, name, test, [date(value, field, now) for value in values])
            elif test in _ORDERINGS:
                raise RequestError(
                    field, f"{name} is not a number or a date; use eq, ne, in, not_in or all"
                )
            else:
                yield _match(columns, name, test, [label(value) for value in values])


def within(columns: LiveColumns, near: Near) -> Mask:
    """By great-circle distance; an item without coordinates is near nothing."""
    if columns.kinds.get("lat") != "number" or columns.kinds.get("lon") != "number":
        raise RequestError("near", "no item has lat and lon; add them, or leave this out")
    lats, lons = columns.numbers("lat"), columns.numbers("lon")
    degrees = np.degrees(near.km / EARTH_KM)
    mask: Mask = (lats >= near.lat - degrees) & (lats <= near.lat + degrees)
    lat, lon, centre = (
        np.radians(lats[mask]),
        np.radians(lons[mask] - near.lon),
        np.radians(near.lat),
    )
    haversine = (
        np.sin((lat - centre) / 2) ** 2 + np.cos(lat) * np.cos(centre) * np.sin(lon / 2) ** 2
    )
    mask[mask] = 2 * EARTH_KM * np.arcsin(np.sqrt(np.minimum(haversine, 1))) <= near.km
    return mask


def _operands(field: str, test: str, operand: Any) -> list[Any]:
    if test not in OPERATORS:
        raise RequestError(field, f"unknown operator; use one of {', '.join(OPERATORS)}")
    if isinstance(operand, list | tuple) != (test in _LISTS):
        expected = "a list" if test in _LISTS else 'one value; for several, use {"in": [...]}'
        raise RequestError(field, f"expected {expected}")
    values = list(operand) if test in _LISTS else [operand]
    if not all(isinstance(value, str | int | float) for value in values):
        raise RequestError(field, "expected text, a number, true or false")
    return values


def _compare(columns: LiveColumns, name: str, test: str, values: list[float]) -> Mask:
    """A missing number or date passes no test."""
    numbers = columns.numbers(name)
    if test in _ORDERINGS:
        ordered: Mask = _ORDERINGS[test](numbers, values[0])
        return ordered
    listed = np.isin(numbers, values)
    if test == "all":
        return listed & (len(set(values)) == 1) if values else ~np.isnan(numbers)
    return listed if test in ("eq", "in") else ~listed & ~np.isnan(numbers)


def _match(columns: LiveColumns, name: str, test: str, labels: list[str]) -> Mask:
    """An item without the attribute holds no label, so it passes `ne` and `not_in`."""
    distinct = list(set(labels))
    held = columns.held(name, distinct)
    if test == "all":
        complete: Mask = held == len(distinct)
        return complete
    return held > 0 if test in ("eq", "in") else np.logical_not(held)
