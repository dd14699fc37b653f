"""Gives each posted attribute its kind, once and for all, and holds later values to it."""

from collections.abc import Mapping, Sequence

from genet_core.errors import RequestError
from genet_core.inputs.attributes import Kind, coerce, kinds_of
from genet_core.inputs.hyperedges import Side
from genet_service.runtime.live_state import LiveState
from genet_service.schemas import ItemRow, UserRow
from genet_service.store.model import MAX_ATTRIBUTE_NAMES

Rows = Sequence[ItemRow | UserRow]


async def settle_kinds(state: LiveState, side: Side, rows: Rows) -> None:
    """Refuses values that do not fit. Removals of attributes that nothing has are dropped."""
    model = await state.current()
    given, known = kinds_of(row.attributes or {} for row in rows), model.kinds(side)
    new = {name: known.get(name, given[name]) for name in given.keys() - model.settled[side]}
    _check(side, rows, {**new, **known})
    if new:
        if len(new) > MAX_ATTRIBUTE_NAMES or not await state.settle(side, new):
            raise RequestError(
                f"{side}s",
                f"the limit is {MAX_ATTRIBUTE_NAMES:,} attribute names over all {side}s, and this "
                f"write adds {len(new):,} to {len(model.settled[side]):,}: send what varies as "
                'values, as in {"tags": ["a", "b"]}',
            )
        known = (await state.current()).kinds(side)
        _check(side, rows, known)  # Another write may have settled a kind first.
    for row in rows:
        row.attributes = {name: v for name, v in (row.attributes or {}).items() if name in known}


def _check(side: Side, rows: Rows, kinds: Mapping[str, Kind]) -> None:
    for position, row in enumerate(rows):
        try:
            coerce(row.attributes or {}, kinds)
        except RequestError as error:
            raise RequestError(f"{side}s.{position}.{error.field}", error.message) from None
