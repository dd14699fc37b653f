"""The tables that training starts from, in their one clean form."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from genet_core.inputs.attributes import Kind
from genet_core.inputs.feedback import USUAL_SCALE

EVENTS = pl.Schema(
    {
        "user_id": pl.String(),
        "item_id": pl.String(),
        "timestamp": pl.Float64(),
        "event_type": pl.String(),
        "rating": pl.Float64(),
        "quantity": pl.Float64(),
        "anonymous": pl.Boolean(),
    }
)
ITEMS = pl.Schema({"item_id": pl.String()})
USERS = pl.Schema({"user_id": pl.String()})
SOCIAL = pl.Schema({"user_id": pl.String(), "friend_id": pl.String()})
REVIEWS = pl.Schema(
    {"user_id": pl.String(), "item_id": pl.String(), "rating": pl.Float64(), "text": pl.String()}
)
DTYPES: dict[Kind, pl.DataType] = {
    "category": pl.List(pl.String()),
    "date": pl.Datetime("us"),  # in UTC
    "number": pl.Float64(),
    "text": pl.String(),
}

RATING_SCALES = (1, 5, 10, 100)


@dataclass(frozen=True)
class Edits:
    """By id, attributes as JSON that take the place of a table's. None removes one.

    They are no columns, as their names can be anything, and each may have a single value.
    """

    changes: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    kinds: Mapping[str, Kind] = field(default_factory=dict)


@dataclass(frozen=True)
class Dataset:
    """Clean tables; an absent one is empty.

    `events` stand in time order. Their `timestamp` is in epoch seconds, and null where the input
    gave order alone. An `anonymous` event has a session's id as its `user_id`: it is learnt from,
    but the session does not become a user. `items` and `users` hold one row an id, and one column
    an attribute, typed by `DTYPES`. `event_weights` override the default meanings of event types.
    `top_rating` ends the rating scale, and `unrated` stand for no rating. By default, both follow
    the ratings.
    """

    events: pl.DataFrame
    items: pl.DataFrame = field(default_factory=ITEMS.to_frame)
    users: pl.DataFrame = field(default_factory=USERS.to_frame)
    social: pl.DataFrame = field(default_factory=SOCIAL.to_frame)
    reviews: pl.DataFrame = field(default_factory=REVIEWS.to_frame)
    event_weights: Mapping[str, float | str] = field(default_factory=dict)
    top_rating: float | None = None
    unrated: list[float] | None = None
    item_edits: Edits = field(default_factory=Edits)
    user_edits: Edits = field(default_factory=Edits)

    @property
    def ratings(self) -> pl.Series:
        return pl.concat([self.events["rating"], self.reviews["rating"]]).drop_nulls()


def kinds(table: pl.DataFrame) -> dict[str, Kind]:
    """The kind of each attribute of `items` or `users`, whose first column is the id."""
    return {
        name: kind
        for name in table.columns[1:]
        for kind, dtype in DTYPES.items()
        if table.schema[name] == dtype
    }


def scale_of(ratings: pl.Series) -> float:
    """The top of the smallest usual scale that holds these ratings."""
    highest = float(ratings.to_numpy().max()) if len(ratings) else USUAL_SCALE
    return next((top for top in RATING_SCALES if highest <= top), highest)
