"""Which columns each table has, and the names that they usually go by."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from genet_core.errors import QUOTED, DataError
from genet_training.data.config import FILE_NAME, AttributesConfig, TableConfig

COLUMNS_LISTED = 40  # in a message
# Compared after `_key`, best first, and only where the file has no column of our own name.
USUAL_NAMES = {
    "user_id": "customerid visitorid reviewerid memberid clientid householdid user customer uid",
    "item_id": "productid movieid articleid bookid trackid venueid locationid placeid businessid "
    "asin sku stockcode item product",
    "friend_id": "friend",
    "session_id": "session",
    "timestamp": "datetime eventtime eventtimestamp createdat unixreviewtime invoicedate "
    "orderdate date time ts",
    "event_type": "event eventname action feedbacktype behavior behaviortype",
    "quantity": "qty units plays playcount listencount count",
    "value": "",
    "label": "clicked isclick",
    "rating": "stars overall",
    "text": "reviewtext review",
    "lat": "latitude",
    "lon": "longitude lng",
    "title": "",
}


@dataclass(frozen=True)
class Layout:
    """A table's columns. It needs one name from each group in `needed`."""

    name: str
    needed: tuple[tuple[str, ...], ...]
    optional: tuple[str, ...] = ()
    has_attributes: bool = False

    @property
    def names(self) -> tuple[str, ...]:
        return (*(name for group in self.needed for name in group), *self.optional)


INTERACTIONS = Layout(
    "interactions",
    (("user_id", "session_id"), ("item_id",)),
    ("timestamp", "event_type", "rating", "quantity", "value", "label"),
)
ITEMS = Layout("items", (("item_id",),), ("title", "lat", "lon"), has_attributes=True)
USERS = Layout("users", (("user_id",),), ("lat", "lon"), has_attributes=True)
SOCIAL = Layout("social", (("user_id",), ("friend_id",)))
REVIEWS = Layout("reviews", (("user_id",), ("item_id",), ("text", "rating")), ("timestamp",))


def is_header(cells: Sequence[str], layout: Layout, config: TableConfig) -> bool:
    """Whether a line names every column that the table needs."""
    return not _lacking(_known(cells, layout, config), layout)


def choose(header: Sequence[str], layout: Layout, config: TableConfig, file: str) -> dict[str, int]:
    """Our name for each column to read, and its place in the header."""
    found = ", ".join(repr(cell[:QUOTED]) for cell in header[:COLUMNS_LISTED]) or "none"
    only = config.attributes if isinstance(config, AttributesConfig) else None
    for wanted in (*config.columns.values(), *config.ignore, *(only or ())):
        if _key(wanted) not in map(_key, header):
            raise DataError(f"{file} has no column {wanted!r}, as {FILE_NAME} says; found {found}")
    if not layout.has_attributes and (unknown := sorted(config.columns.keys() - layout.names)):
        known = ", ".join(layout.names)
        key = f"{layout.name}.columns.{unknown[0]}"
        raise DataError(f"{FILE_NAME}: unknown key {key} (known: {known})")
    places = _known(header, layout, config)
    if lacking := _lacking(places, layout):
        raise DataError(
            f"{file} has no {' or '.join(lacking)} column; found {found}. In {FILE_NAME}, under "
            f'[{layout.name}], name it with columns.{lacking[0]} = "...", or list the columns '
            "of a file that has no header with header = [...]"
        )
    if layout.has_attributes:
        places |= _attributes(header, places, config)
    if only is not None:
        kept = {_key(cell) for cell in (header[places[layout.names[0]]], *only)}
        places = {name: at for name, at in places.items() if _key(header[at]) in kept}
    _refuse_doubles(header, places, file)
    return places


def attribute_name(cell: str) -> str:
    """`brand` and `releaseYear` stay; `Brand`, `RELEASE YEAR` and `year:token` are tidied."""
    name = _untyped(cell).strip()
    return name if re.fullmatch(r"[a-z]\S*", name) else "_".join(name.lower().split())


def _known(header: Sequence[str], layout: Layout, config: TableConfig) -> dict[str, int]:
    """The places of the mapped columns, and of those recognised by name."""
    ignored = set(map(_key, config.ignore))
    free = {
        key: at for at, key in reversed(list(enumerate(map(_key, header)))) if key not in ignored
    }
    mapped = {name: _key(theirs) for name, theirs in config.columns.items()}
    places = {name: free[key] for name, key in mapped.items() if key in free}
    for name in layout.names:
        keys = [_key(name), *USUAL_NAMES[name].split()]
        if layout.has_attributes and name == layout.names[0]:
            keys.append("id")
        usable = [free[key] for key in keys if key in free and key not in mapped.values()]
        if usable and name not in mapped:
            places[name] = usable[0]
    return places


def _attributes(
    header: Sequence[str], known: dict[str, int], config: TableConfig
) -> dict[str, int]:
    ignored = {"", *map(_key, config.ignore)}
    return {
        attribute_name(cell): at
        for at, cell in enumerate(header)
        if at not in known.values()
        and attribute_name(cell) not in known
        and _key(cell) not in ignored
    }


def _lacking(places: dict[str, int], layout: Layout) -> tuple[str, ...]:
    return next((group for group in layout.needed if places.keys().isdisjoint(group)), ())


def _refuse_doubles(header: Sequence[str], places: dict[str, int], file: str) -> None:
    names = [attribute_name(cell) for cell in header]
    for at in places.values():
        if names.count(names[at]) > 1:
            raise DataError(f"{file} has two columns named {names[at]!r}; rename or remove one")


def _key(cell: str) -> str:
    """What `userId`, `User ID` and RecBole's `user_id:token` have in common."""
    return re.sub(r"[\W_]", "", _untyped(cell).lower())


def _untyped(cell: str) -> str:
    return re.sub(r":(token|float)(_seq)?$", "", cell.strip())
