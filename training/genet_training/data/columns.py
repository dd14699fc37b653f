"""Which columns each table has, and the names that they usually go by."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate

from genet_core.errors import QUOTED, DataError
from genet_training.data.config import FILE_NAME, AttributesConfig, TableConfig

COLUMNS_LISTED = 40  # in a message
MOST_FIELDS = 100  # An object with more fields is keyed by data, and they are no attributes.
_UNNAMED = ("", "indexlevel0")  # The second is the row numbers that pandas writes to Parquet.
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
# The same for the exports of Segment, GA4, Snowplow and Amazon Personalize. These come last.
EXPORT_NAMES = {
    "item_id": "properties.product_id properties.products.product_id properties.item_id "
    "properties.sku properties.products.sku items.item_id ti_sku eventList.itemId",
    "session_id": "anonymous_id user_pseudo_id domain_userid",
    "timestamp": "derived_tstamp collector_tstamp original_timestamp eventList.sentAt",
    "event_type": "eventList.eventType",
    "quantity": "properties.quantity properties.products.quantity items.quantity ti_quantity",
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

    @property
    def ids(self) -> list[str]:
        return [name for name in self.names if name.endswith("_id")]


@dataclass(frozen=True)
class Header:
    """The names of a table's columns. Some are fields of objects, or come from Hive's folders."""

    names: Sequence[str]
    nested: Collection[str] = ()
    partitions: Collection[str] = ()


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
    return not _lacking(_known(Header(cells), layout, config), layout)


def choose(header: Header, layout: Layout, config: TableConfig, file: str) -> dict[str, str]:
    """Our name for each column to read, and its name in the header."""
    names = header.names
    found = ", ".join(repr(cell[:QUOTED]) for cell in names[:COLUMNS_LISTED]) or "none"
    only = config.attributes if isinstance(config, AttributesConfig) else None
    keys = set(map(_key, names))
    absent = [
        *(cell for cell in config.columns.values() if _key(cell) not in keys),
        *(cell for cell in (*config.ignore, *(only or ())) if not _meant([cell], header)),
    ]
    if absent:
        raise DataError(f"{file} has no column {absent[0]!r}, as {FILE_NAME} says; found {found}")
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
        places |= _attributes(header, places, config, only)
    if only is not None:
        kept = {places[layout.names[0]], *_meant(only, header)}
        places = {name: at for name, at in places.items() if at in kept}
    _refuse_doubles(names, places, file)
    return {name: names[at] for name, at in places.items()}


def order_lines(columns: dict[str, str], header: Header) -> dict[str, str]:
    """Where else Segment keeps these columns: an order lists its products, and a view has one."""
    listed = {name: re.sub(r"^properties\.", r"\g<0>products.", it) for name, it in columns.items()}
    found = {name: it for name, it in listed.items() if it != columns[name] and it in header.nested}
    return found if "item_id" in found else {}


def attribute_name(cell: str) -> str:
    """`brand` and `releaseYear` stay; `Brand`, `RELEASE YEAR` and `year:token` are tidied."""
    # Polars would take a name such as ^a.*$ for a pattern.
    name = _untyped(cell).strip().lstrip("^")
    return name if re.fullmatch(r"[a-z]\S*", name) else "_".join(name.lower().split())


def _known(header: Header, layout: Layout, config: TableConfig) -> dict[str, int]:
    """The places of the mapped columns, and of those recognised by name."""
    ignored, keys = _meant(config.ignore, header), list(map(_key, header.names))
    free = [at for at in range(len(keys)) if at not in ignored]
    places = {
        name: max(fitting, key=lambda at: header.names[at] == theirs)
        for name, theirs in config.columns.items()
        if (fitting := [at for at in free if keys[at] == _key(theirs)])
    }
    free = [at for at in free if at not in places.values()]
    for name in [name for name in layout.names if name not in config.columns]:
        usual = [name, *USUAL_NAMES[name].split()]
        usual += ["id"] if layout.has_attributes and name == layout.names[0] else []
        usual = list(map(_key, usual + EXPORT_NAMES.get(name, "").split()))
        # Where the item is not nested, a nested time or quantity is that of something else.
        flat = name in layout.optional and not (
            "item_id" in places and header.names[places["item_id"]] in header.nested
        )
        ranks = [
            (cell in header.partitions, cell in header.nested, usual.index(keys[at]), at)
            for at in free
            if keys[at] in usual and not ((cell := header.names[at]) in header.nested and flat)
        ]
        if ranks:
            places[name] = min(ranks)[-1]
    return places


def _meant(wanted: Iterable[str], header: Header) -> set[int]:
    """The places of the columns that a setting names. An object stands for all of its fields."""
    keys = set(map(_key, wanted))
    return {
        at
        for at, cell in enumerate(header.names if keys else ())
        for name in (accumulate(cell.split(".")) if cell in header.nested else [cell])
        if _key(name) in keys
    }


def _attributes(
    header: Header, known: dict[str, int], config: TableConfig, only: list[str] | None
) -> dict[str, int]:
    taken = {*known.values(), *_meant(config.ignore, header)}
    sizes = Counter(cell.partition(".")[0] for cell in header.nested if only is None)
    return {
        attribute_name(cell): at
        for at, cell in enumerate(header.names)
        if at not in taken
        and _key(cell) not in _UNNAMED
        and attribute_name(cell) not in known
        and sizes[cell.partition(".")[0]] <= MOST_FIELDS
    }


def _lacking(places: dict[str, int], layout: Layout) -> tuple[str, ...]:
    return next((group for group in layout.needed if places.keys().isdisjoint(group)), ())


def _refuse_doubles(header: Sequence[str], places: dict[str, int], file: str) -> None:
    names = [attribute_name(cell) for cell in header]
    counts = Counter(names)
    for at in places.values():
        if counts[names[at]] > 1:
            raise DataError(f"{file} has two columns named {names[at]!r}; rename or remove one")


def _key(cell: str) -> str:
    """What `userId`, `User ID` and RecBole's `user_id:token` have in common."""
    return re.sub(r"[\W_]", "", _untyped(cell).lower())


def _untyped(cell: str) -> str:
    return re.sub(r":(token|float)(_seq)?$", "", cell.strip())
