"""Ordinary and broken exports, made from one sound data set.

The current version has learnt the oldest nine tenths of the events, unless a night says otherwise.
Tonight's sound export has them all, and each broken one is a spoilt copy of that.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from genet_core.inputs.times import DAY
from genet_training.data.dataset import Dataset

YESTERDAY, YEAR_2199 = 0.9, 7.23e9
USER, ITEM, TIME, RATING = map(pl.col, ("user_id", "item_id", "timestamp", "rating"))
ROW = pl.int_range(pl.len())
TABLES = ("events", "items", "users", "social", "reviews")


class Night(NamedTuple):
    """What the current version learnt, and tonight's data."""

    before: Dataset
    tonight: Dataset
    recipe: str = "default"  # of the current version, as are the settings
    settings: tuple[tuple[str, Any], ...] = ()
    filed: tuple[int | None, int | None] = (None, None)  # events from files, if not all were
    erased: tuple[str, ...] = ()  # through the service
    earlier: Dataset | None = None  # if given, GENET 0.1.0 promoted `before` over this


@dataclass(frozen=True)
class Shop:
    whole: Dataset
    seed: int

    @property
    def yesterday(self) -> Dataset:
        return self.span(0, YESTERDAY)

    @property
    def timed(self) -> bool:
        return bool(self.whole.events["timestamp"].count())

    @property
    def anonymous(self) -> bool:
        return self.whole.events["anonymous"].all()

    def span(self, start: float, end: float) -> Dataset:
        return self.where((start * pl.len() <= ROW) & (end * pl.len() > ROW))

    def where(self, kept: pl.Expr) -> Dataset:
        return replace(self.whole, events=self.whole.events.filter(kept))

    def some(self, column: pl.Expr, share: float) -> pl.Expr:
        """Whether each value is among a random share of them."""
        return column.hash(self.seed) % 1000 < 1000 * share

    def without(self, column: str, share: float) -> Dataset:
        """Less a share of the users or items, in every table."""
        gone = self.some(pl.col(column), share)
        return self._everywhere(column, lambda table: table.remove(gone))

    def changed(self, table: str = "events", **columns: Any) -> Dataset:
        changed = getattr(self.whole, table).with_columns(**columns)
        if table == "events":
            changed = changed.sort(TIME.forward_fill(), maintain_order=True)
        return replace(self.whole, **{table: changed})

    def renamed(self, column: str, name: Callable[[pl.Expr], pl.Expr]) -> Dataset:
        return self._everywhere(column, lambda table: table.with_columns(name(pl.col(column))))

    def permuted(self, column: str) -> Callable[[pl.Expr], pl.Expr]:
        ids = self.whole.events[column].unique().sort()
        return lambda id_: id_.replace(ids, ids.shuffle(self.seed))

    def flooded(self, bots: int, share: float, items: pl.Series) -> Dataset:
        """With a share more events, by so many bots on these items, all on the last night."""
        events = self.whole.events
        count = int(share * len(events))
        flood = events.sample(count, with_replacement=True, seed=self.seed).with_columns(
            user_id=pl.format("bot{}", ROW % bots),
            item_id=items.sample(count, with_replacement=True, seed=self.seed + 1),
            timestamp=pl.lit(events["timestamp"].max(), pl.Float64) + ROW * DAY / count,
        )
        return replace(self.whole, events=pl.concat([events, flood]))

    def _everywhere(self, column: str, change: Callable[[pl.DataFrame], pl.DataFrame]) -> Dataset:
        tables = {name: getattr(self.whole, name) for name in TABLES}
        changed = {name: change(one) for name, one in tables.items() if column in one.columns}
        return replace(self.whole, **changed)


def ordinary(shop: Shop, other: Dataset) -> dict[str, Night]:
    """`other` is the data of another shop."""
    return _of_growth(shop) | _of_catalogues(shop) | _of_recoveries(shop, other)


def _of_growth(shop: Shop) -> dict[str, Night]:
    whole, yesterday, span = shop.whole, shop.yesterday, shop.span
    fifth = len(whole.events) // 5
    nights = {
        "growth by a ninth": Night(yesterday, whole),
        "growth by a hundredth": Night(span(0, 0.99), whole),
        "growth to double": Night(span(0, 0.5), whole),
        "growth to tenfold": Night(span(0, 0.1), whole),
        "growth by new users with a past": Night(shop.without("user_id", 0.3), whole),
        "unchanged data, another seed": Night(whole, whole),
        "a window that moves a ninth": Night(yesterday, span(0.1, 1)),
        "a short window that moves a fifth": Night(span(0.4, 0.9), span(0.5, 1)),
        "a window that moves by half": Night(span(0.25, 0.75), span(0.5, 1)),
        "a window begins": Night(yesterday, span(0.25, 1)),
        "a few users leave the files": Night(yesterday, shop.without("user_id", 0.03)),
        "most events came through the service": Night(yesterday, whole, filed=(fifth, fifth)),
        "a young service, 10 events to 30": Night(_first(whole, 10), _first(whole, 30)),
        "a young service, 30 events to 300": Night(_first(whole, 30), _first(whole, 300)),
        "after the paper's recipe": Night(yesterday, whole, "paper", (("pretraining.epochs", 20),)),
        "after a larger dim": Night(yesterday, whole, settings=(("dim", 96),)),
    }
    if not shop.anonymous:
        erased = whole.events.filter(shop.some(USER, 1 / 3))["user_id"].unique()
        nights["a third of the users are erased"] = Night(
            yesterday, shop.without("user_id", 1 / 3), erased=tuple(erased)
        )
    if shop.timed:  # Without times, nothing tells a window that moved so far from another shop.
        nights["a window that moves past itself"] = Night(span(0, 0.5), span(0.5, 1))
        nights["another time zone"] = Night(yesterday, shop.changed(timestamp=TIME + DAY / 12))
        nights["times arrive"] = Night(_untimed(yesterday), whole)
    return nights


def _of_catalogues(shop: Shop) -> dict[str, Night]:
    whole, yesterday = shop.whole, shop.yesterday
    items = whole.events.select(ITEM.unique().sort()).join(whole.items, "item_id", "left")
    shelved = items.with_columns(shelf=pl.concat_list((ROW % 9).cast(str)))
    stocked = [items.with_columns(stock=(ROW.hash(day) % 50).cast(float)) for day in (1, 2)]
    nights = {
        "a fifth of the items leave": Night(yesterday, shop.without("item_id", 0.2)),
        "a fifth of the items arrive": Night(shop.without("item_id", 0.2), whole),
        "a new attribute": Night(yesterday, replace(whole, items=shelved)),
        "every stock level changes": Night(
            replace(yesterday, items=stocked[0]), replace(whole, items=stocked[1])
        ),
    }
    if any(len(getattr(whole, name)) for name in TABLES[1:]):
        nights["side tables arrive"] = Night(Dataset(yesterday.events), whole)
    if len(whole.items):
        fewer = whole.items.remove(shop.some(ITEM, 0.2))
        season = whole.items.with_columns(
            item_id=pl.when(shop.some(ITEM, 0.5)).then("new-" + ITEM).otherwise(ITEM)
        )
        nights["a fifth of the items are delisted"] = Night(yesterday, replace(whole, items=fewer))
        nights["a season replaces half the list"] = Night(yesterday, replace(whole, items=season))
    return nights


def _of_recoveries(shop: Shop, other: Dataset) -> dict[str, Night]:
    """A sound export, after a broken one was served."""
    whole, yesterday = shop.whole, shop.yesterday
    permuted = yesterday.events.with_columns(shop.permuted("item_id")(ITEM))
    spoilt = {
        "duplicated rows": _doubled(yesterday),
        "20 rows": _first(whole, 20),
        "permuted item ids": replace(yesterday, events=permuted),
        "another shop": other,
    }
    if whole.events["rating"].count():
        events = yesterday.events.with_columns(RATING.pipe(_one_of_100))
        spoilt["a scale of 100"] = replace(yesterday, events=events)
    if shop.timed:
        late = pl.when(pl.len() - 1 == ROW).then(YEAR_2199).otherwise(TIME)
        events = yesterday.events.with_columns(timestamp=late)
        spoilt["an event dated 2199"] = replace(yesterday, events=events)
    return {f"after {name}": Night(one, whole, earlier=yesterday) for name, one in spoilt.items()}


def broken(shop: Shop, other: Dataset) -> dict[str, Night]:
    """`other` is the data of another shop."""
    exports = _of_rows(shop) | _of_ids(shop, other) | _of_values(shop) | _of_side_tables(shop)
    nights = {name: Night(shop.yesterday, export) for name, export in exports.items()}
    return nights | _beside_live_events(shop, other)


def _beside_live_events(shop: Shop, other: Dataset) -> dict[str, Night]:
    """The files hold the older half of the events and are broken. The rest are sound."""
    whole, filed = shop.whole, len(shop.whole.events) // 2
    files, live = whole.events[:filed], whole.events[filed:]
    strange = other.events.sample(filed, with_replacement=True, seed=shop.seed).with_columns(
        USER + "x", ITEM + "x", timestamp=pl.lit(live["timestamp"].min(), pl.Float64)
    )
    exports = {
        "20 rows": files.tail(20),
        "item ids permuted": files.with_columns(shop.permuted("item_id")(ITEM)),
        "another shop": strange,
    }
    return {
        f"{name}, beside live events": Night(
            shop.yesterday, replace(whole, events=pl.concat([rows, live])), filed=(filed, len(rows))
        )
        for name, rows in exports.items()
    }


def _of_rows(shop: Shop) -> dict[str, Dataset]:
    whole, items = shop.whole, shop.whole.events["item_id"]
    distinct, crowd = items.unique().sort(), len(items) // 10
    return {
        "the first tenth": shop.span(0, 0.1),
        "the first half": shop.span(0, 0.5),
        "a stale export": shop.span(0, 0.75),
        "the last third": shop.span(2 / 3, 1),
        "20 rows": _first(whole, 20),
        "a random half of the rows": shop.where(shop.some(ROW, 0.5)),
        "a random 70% of the rows": shop.where(shop.some(ROW, 0.7)),
        "a third of the users missing": shop.without("user_id", 1 / 3),
        "every row twice": _doubled(whole),
        "a flood by five bots": shop.flooded(5, 1, distinct),
        "a flood by many bots, on any item": shop.flooded(crowd, 1, distinct),
        "a flood by many bots, on popular items": shop.flooded(crowd, 1, items),
        "a flood by many bots, on ten items": shop.flooded(crowd, 0.5, distinct.head(10)),
    }


def _of_ids(shop: Shop, other: Dataset) -> dict[str, Dataset]:
    whole, seed = shop.whole, shop.seed
    later = pl.lit(whole.events["timestamp"].max(), pl.Float64) + ROW
    lookalike = _with_ids_of(whole, other, seed)
    newest = pl.len() * 0.75 <= ROW
    exports = {
        "another shop": other,
        "another shop with these ids": replace(whole, events=lookalike),
        "another shop with these ids, later": replace(
            whole, events=lookalike.with_columns(timestamp=later)
        ),
        "item ids permuted in events": shop.changed(item_id=shop.permuted("item_id")(ITEM)),
        "item ids permuted everywhere": shop.renamed("item_id", shop.permuted("item_id")),
        "item ids end in .0": shop.changed(item_id=ITEM + ".0"),
        "item ids get a prefix": shop.renamed("item_id", lambda id_: id_.str.replace("^", "sku-")),
        "the item column shuffled": shop.changed(item_id=ITEM.shuffle(seed)),
        "the newest quarter's items shuffled": shop.changed(
            item_id=pl.when(newest).then(ITEM.shuffle(seed)).otherwise(ITEM)
        ),
        "the user column shuffled": shop.changed(user_id=USER.shuffle(seed)),
        "users and items swapped": shop.changed(user_id=ITEM, item_id=USER),
        "one user has most events": shop.changed(
            user_id=pl.when(shop.some(ROW, 0.6)).then(pl.lit("guest")).otherwise(USER)
        ),
    }
    if not shop.anonymous:  # A session's id means nothing, so changing it breaks nothing.
        exports["user ids permuted"] = shop.renamed("user_id", shop.permuted("user_id"))
        exports["user ids hashed again"] = shop.renamed(
            "user_id", lambda id_: id_.hash(seed).cast(str)
        )
    return exports


def _of_values(shop: Shop) -> dict[str, Dataset]:
    whole, events = shop.whole, shop.whole.events
    if shop.timed:
        exports = {
            "times shuffled": shop.changed(timestamp=TIME.shuffle(shop.seed)),
            "times reversed": shop.changed(timestamp=TIME.max() + TIME.min() - TIME),
            "times constant": shop.changed(timestamp=TIME.max() + DAY),
            "times dropped": _untimed(whole),
        }
    else:
        exports = {
            "rows shuffled": replace(whole, events=events.select(pl.all().shuffle(shop.seed))),
            "rows reversed": replace(whole, events=events.reverse()),
        }
    if events["rating"].count():
        most = pl.when(shop.some(ROW, 0.7)).then(1.0).otherwise(RATING)
        exports |= {
            "one rating of 100": shop.changed(rating=_one_of_100(RATING)),
            "most ratings one star": shop.changed(rating=most),
            "ratings inverted": shop.changed(rating=RATING.max() + RATING.min() - RATING),
        }
    return exports


def _of_side_tables(shop: Shop) -> dict[str, Dataset]:
    whole, items = shop.whole, shop.whole.items
    exports = {
        f"no rows in {name}": replace(whole, **{name: table.clear()})
        for name in TABLES[1:]
        if len(table := getattr(whole, name))
    }
    if items.width > 1:
        fullest = min(items.columns[1:], key=lambda name: items[name].null_count())
        constant = pl.col(fullest).drop_nulls().gather(ROW * 0)
        exports |= {
            "a tenth of the items' rows": replace(whole, items=items.head(len(items) // 10)),
            "an attribute dropped": replace(whole, items=items.drop(fullest)),
            "an attribute constant": shop.changed("items", **{fullest: constant}),
            "attributes shuffled": shop.changed("items", item_id=ITEM.shuffle(shop.seed)),
        }
    return exports


def _with_ids_of(own: Dataset, other: Dataset, seed: int) -> pl.DataFrame:
    """The other shop's events, repeated or cut to this shop's size, under this shop's ids."""
    events = other.events[np.arange(len(own.events)) % len(other.events)]
    for column in ("user_id", "item_id"):
        ids = own.events[column].unique().sort().shuffle(seed)
        events = events.with_columns(ids.gather(events[column].rank("dense") % len(ids)))
    return events.sort("timestamp", maintain_order=True)


def _first(dataset: Dataset, count: int) -> Dataset:
    return replace(dataset, events=dataset.events.head(count))


def _doubled(dataset: Dataset) -> Dataset:
    return replace(dataset, events=dataset.events[np.arange(2 * len(dataset.events)) // 2])


def _untimed(dataset: Dataset) -> Dataset:
    return replace(dataset, events=dataset.events.with_columns(timestamp=pl.lit(None, pl.Float64)))


def _one_of_100(rating: pl.Expr) -> pl.Expr:
    return pl.when(ROW == 0).then(100.0).otherwise(rating).alias("rating")
