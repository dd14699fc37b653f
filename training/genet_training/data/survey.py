"""What a dataset holds, in the terms that show a wrong or mismatched export."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from genet_core.inputs.feedback import DISLIKED_SHARE, Feedback
from genet_core.inputs.times import iso_time
from genet_training.data.dataset import Dataset, kinds
from genet_training.data.weighing import Weighing

TYPES_LISTED = 50


def facts(weighing: Weighing) -> dict[str, Any]:
    """For JSON. `events` are those that count for or against their item."""
    dataset, events, feedback = weighing.dataset, weighing.counted, weighing.feedback
    people = events.select("user_id", "anonymous").unique()["anonymous"]
    first, last = [*map(iso_time, _extremes(events["timestamp"]))] or (None, None)
    return {
        "events": len(events),
        "users": (~people).sum(),
        "anonymous_sessions": people.sum(),
        "items": pl.concat([events["item_id"], dataset.items["item_id"]]).n_unique(),
        "items_with_events": events["item_id"].n_unique(),
        "against": events["against"].sum(),
        "passed_over": len(dataset.events) - len(events),
        "first_time": first,
        "last_time": last,
        "event_types": {
            name: {"events": count, "weight": feedback.weight(name, None)}
            for name, count in weighing.types.items()
        },
        "unknown_types": list(weighing.unknown),
        "top_rating": feedback.top_rating if len(dataset.ratings) else None,
        "item_kinds": kinds(dataset.items),
        "user_kinds": kinds(dataset.users),
    }


def counts(weighing: Weighing) -> Iterator[str]:
    """The size of each table, and the time range."""
    dataset, known = weighing.dataset, facts(weighing)
    sizes = {
        "events": known["events"],
        "users with events": known["users"],
        "anonymous sessions": known["anonymous_sessions"],
        "items with events": known["items_with_events"],
        "rows of items": len(dataset.items),
        "rows of users": len(dataset.users),
        "friendships": len(dataset.social),
        "reviews": len(dataset.reviews),
    }
    yield from (f"{name}: {size:,}" for name, size in sizes.items() if size)
    ends = (known[end] for end in ("first_time", "last_time") if known[end])
    yield "time: " + (" to ".join(f"{end[:10]} {end[11:16]} UTC" for end in ends) or "order alone")


def weights(weighing: Weighing) -> Iterator[str]:
    """What each type and rating will count for, and how many events count against."""
    events, feedback = weighing.dataset.events, weighing.feedback
    for name, count in list(weighing.types.items())[:TYPES_LISTED]:
        yield f"{name} ({count:,}): {_meaning(name, feedback)}"
    if untyped := events["event_type"].null_count():
        yield f"no type ({untyped:,}): weight 1"
    if ratings := _extremes(events["rating"]):
        top, marks = feedback.top_rating, [r for r in feedback.unrated if r >= ratings[0]]
        yield (
            f"ratings: {ratings[0]:g} to {ratings[1]:g}, on a scale that ends at {top:g}; "
            f"up to {DISLIKED_SHARE * top:g} counts against"
        ) + "".join(f", but {mark:g} is no rating" for mark in marks)
    if quantities := _extremes(events["quantity"]):
        yield f"quantities: {quantities[0]:g} to {quantities[1]:g}; a negative one is a return"
    if len(events):
        yield f"against their item: {weighing.counted['against'].sum():,}"
        yield f"passed over: {len(events) - len(weighing.counted):,}"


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


def _meaning(event_type: str, feedback: Feedback) -> str:
    weight, undone = feedback.weight(event_type, None), feedback.undoes(event_type)
    if not feedback.knows(event_type):
        return "unknown, so it counts for nothing; give it a weight under [event_weights]"
    if undone:
        return f"undoes an earlier event of weight {undone:.3g}"
    return f"weight {weight:.3g}" if weight else "counts for nothing"
