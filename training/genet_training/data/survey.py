"""What a dataset holds, in the terms that show a wrong or mismatched export."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

import polars as pl

from genet_training.data.dataset import Dataset


def counts(dataset: Dataset) -> dict[str, str]:
    """The size of each table, the time range and the kinds of event."""
    events = dataset.events
    people = events.select("user_id", "anonymous").unique()["anonymous"]
    sizes = {
        "events": len(events),
        "users with events": (~people).sum(),
        "anonymous sessions": people.sum(),
        "items with events": events["item_id"].n_unique(),
        "rows of items": len(dataset.items),
        "rows of users": len(dataset.users),
        "friendships": len(dataset.social),
        "reviews": len(dataset.reviews),
    }
    facts = {name: f"{size:,}" for name, size in sizes.items() if size}
    facts["time"] = " to ".join(map(_day, _extremes(events["timestamp"]))) or "order alone"
    if ratings := _extremes(events["rating"]):
        facts["ratings"] = " to ".join(f"{rating:g}" for rating in ratings)
    if len(types := events["event_type"].drop_nulls().value_counts(sort=True).head(10)):
        facts["event types"] = ", ".join(f"{name} {count:,}" for name, count in types.iter_rows())
    return facts


def unmatched(dataset: Dataset) -> Iterator[str]:
    """A line for each column with ids that the table it refers to lacks."""
    items, users = dataset.events["item_id"], dataset.events.filter(~pl.col("anonymous"))["user_id"]
    friends = pl.concat([dataset.social["user_id"], dataset.social["friend_id"]])
    references = {
        "items with events but no row in items": (items, dataset.items["item_id"]),
        "items with a row but no events": (dataset.items["item_id"], items),
        "users with events but no row in users": (users, dataset.users["user_id"]),
        "users with a row but no events": (dataset.users["user_id"], users),
        "users in social with no events": (friends, users),
        "reviewers with no events": (dataset.reviews["user_id"], users),
        "reviewed items with no events": (dataset.reviews["item_id"], items),
    }
    for what, (column, known) in references.items():
        ids = column.unique().sort()
        strays = ids.filter(~ids.is_in(known.unique().implode()))
        if len(strays) and len(known):
            examples = ", ".join(map(repr, strays.head(3)))
            yield f"{what}: {len(strays):,} of {len(ids):,}, such as {examples}"


def _extremes(values: pl.Series) -> list[float]:
    return [value for value in (values.min(), values.max()) if isinstance(value, float)]


def _day(seconds: float) -> str:
    return f"{datetime.fromtimestamp(0, UTC) + timedelta(seconds=seconds):%Y-%m-%d %H:%M} UTC"
