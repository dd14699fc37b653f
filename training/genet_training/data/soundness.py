"""Refuses files that cannot mean what they would be read as."""

import json
from collections.abc import Iterator

import polars as pl

from genet_core.errors import QUOTED, DataError
from genet_core.inputs.feedback import DISLIKED_SHARE
from genet_training.data.config import FILE_NAME
from genet_training.data.dataset import Dataset
from genet_training.data.events import NOBODY
from genet_training.data.weighing import STAR_SCALES, Weighing

FEWEST_EVENTS = 20  # In fewer, no share tells anything.
UNKNOWN_SHARE = 0.1  # of the events, that may have a type without a weight
COUNTS_AGAINST = 0.25  # On a long scale, more ratings than this share against are likely counts.
FEWEST_OWNED = 100  # events, for one user to be thought of as many
NOBODYS_SHARE = 0.05  # of the events, that a user with a name such as NA may own
LEAST_MATCHED = 0.05  # of the ids that events and items could have in common
TYPES_LISTED = 20  # in a message
_INTERACTIONS = f"under [interactions] in {FILE_NAME}"


def require_sound(dataset: Dataset) -> None:
    if found := faults(Weighing(dataset)):
        raise DataError("\n".join(found))


def faults(weighing: Weighing) -> list[str]:
    """Each with its cause and its cure."""
    checks = _unknown_types, _nothing_in_favour, _mostly_against, _one_for_many, _foreign_items
    return [fault for check in checks for fault in check(weighing)]


def _unknown_types(weighing: Weighing) -> Iterator[str]:
    count = sum(weighing.unknown.values())
    if count > UNKNOWN_SHARE * (total := count + len(weighing.counted)):
        names = list(weighing.unknown)[:TYPES_LISTED]
        lines = "".join(f"\n{json.dumps(name, ensure_ascii=False)} = 1" for name in names)
        yield (
            f"{count:,} of {total:,} events have a type without a weight. Add these lines to "
            f"{FILE_NAME}, each with a weight (a view is 1, a purchase 4, and 0 passes it over) or "
            f'a type to count as, such as "refund":\n\n[event_weights]{lines}'
        )


def _nothing_in_favour(weighing: Weighing) -> Iterator[str]:
    """Where enough events count, `_mostly_against` has the likelier cause."""
    counted, known = weighing.counted, len(weighing.dataset.events) and not weighing.unknown
    if known and len(counted) < FEWEST_EVENTS and counted["against"].all():
        yield (
            "interactions has no event in favour of an item; export what people chose too, or give "
            f"the types a weight under [event_weights] in {FILE_NAME}"
        )


def _mostly_against(weighing: Weighing) -> Iterator[str]:
    events, top = weighing.counted, weighing.feedback.top_rating
    against = events.filter("against")
    rated = against.filter(pl.col("rating") <= DISLIKED_SHARE * top)
    guessed_long = weighing.dataset.top_rating is None and top > STAR_SCALES[1]
    most = len(against) > len(events) / 2
    if len(events) < FEWEST_EVENTS or not (
        most or (guessed_long and len(rated) > COUNTS_AGAINST * len(events))
    ):
        return
    finding = f"{len(against):,} of {len(events):,} events would count against their item"
    if len(rated) < len(against) / 2:
        yield (
            f"{finding}, by their type or a negative quantity; export the events in favour too, "
            f"or change the weights under [event_weights] in {FILE_NAME}"
        )
    elif top == 1:
        yield (
            f"{finding}, as a rating of 0 is a dislike. If 0 means shown and not chosen, name the "
            f'column with columns.label = "..." {_INTERACTIONS}'
        )
    else:
        yield (
            f"{finding}, as their rating is at most {DISLIKED_SHARE * top:g} of {top:g}. If the "
            'column counts plays or units, it is a quantity: name it with columns.quantity = "..." '
            f"{_INTERACTIONS}. If the scale ends elsewhere, set top_rating there"
        )


def _one_for_many(weighing: Weighing) -> Iterator[str]:
    events = weighing.counted
    owners = events.filter(~pl.col("anonymous"))["user_id"].value_counts(sort=True)
    for user_id, count in owners.filter(pl.col("count") >= FEWEST_OWNED).iter_rows():
        if count > len(events) * (NOBODYS_SHARE if user_id.lower() in NOBODY else 0.5):
            yield (
                f"the user {user_id[:QUOTED]!r} owns {count:,} of {len(events):,} events. If that "
                f"id stands for many people, set anonymous = {json.dumps([user_id])} "
                f"{_INTERACTIONS}; else name the right column with columns.user_id there"
            )


def _foreign_items(weighing: Weighing) -> Iterator[str]:
    had, described = weighing.counted["item_id"].unique(), weighing.dataset.items["item_id"]
    matched = int(had.is_in(described.implode()).sum())
    if len(weighing.counted) >= FEWEST_EVENTS and matched < LEAST_MATCHED * min(
        len(had), len(described)
    ):
        yield (
            f"{matched:,} of the {len(had):,} items with events have a row in items: events have "
            f"ids such as {had.sort()[0]!r}, and items such as {described[0]!r}. Export both with "
            f"the same ids, or name the right column with columns.item_id in {FILE_NAME}"
        )
