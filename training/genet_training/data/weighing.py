"""What each event of a dataset counts for."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from genet_core.compiled.arrays import Floats
from genet_core.inputs.event_types import FAMILIES, type_key
from genet_core.inputs.feedback import Feedback, undone
from genet_training.data.dataset import Dataset, scale_of

STAR_SCALES = (2, 20)  # On a scale that ends in this range, the ratings start at one.


@dataclass(frozen=True)
class Weighing:
    """How a dataset's events will be weighed, each by itself."""

    dataset: Dataset

    @cached_property
    def feedback(self) -> Feedback:
        return feedback_of(self.dataset)

    @cached_property
    def counted(self) -> pl.DataFrame:
        """The events that say something. One that undoes another is `against` its item."""
        weighed = meanings(self.dataset.events, self.feedback)
        against = (weighed["weight"] < 0) | (weighed["undoes"] > 0)
        events = self.dataset.events.with_columns(against=against)
        return events.filter(against | (weighed["weight"] > 0))

    @cached_property
    def types(self) -> dict[str, int]:
        """How many events each type has, the commonest first."""
        counts = self.dataset.events["event_type"].drop_nulls().value_counts()
        return dict(counts.sort("count", "event_type", descending=[True, False]).iter_rows())

    @cached_property
    def unknown(self) -> dict[str, int]:
        """Those of the `types` that have no weight."""
        return {name: n for name, n in self.types.items() if not self.feedback.knows(name)}


def feedback_of(dataset: Dataset) -> Feedback:
    counts = dataset.events["event_type"].value_counts().rows()
    weight = Feedback.of(dataset.event_weights).weight
    usual = [(count, one) for name, count in counts if (one := weight(name, None)) > 0]
    top = dataset.top_rating or scale_of(dataset.ratings)
    unrated = _unrated(dataset.ratings, top) if dataset.unrated is None else dataset.unrated
    unit = max(usual, default=(0, 1))[1]
    return Feedback.of(dataset.event_weights, unit, top_rating=top, unrated=unrated)


def sole_type(events: pl.DataFrame) -> dict[str, float | str]:
    """A weight for the only type of these events, if it would have none."""
    keys = set(map(type_key, events["event_type"].unique().drop_nulls()))
    return {key: 1 for key in keys if len(keys) == 1 and FAMILIES.get(key) in (None, "neutral")}


def meanings(events: pl.DataFrame, feedback: Feedback) -> pl.DataFrame:
    """For each event by itself, its `weight`, and the weight of the event that it `undoes`."""
    key = ["event_type", "rating", "quantity"]
    kinds = events.select(key).unique()
    rows = kinds.rows()
    weighed = kinds.with_columns(
        weight=np.array([feedback.weight(*row) for row in rows], np.float32),
        undoes=np.array([feedback.undoes(name, units) for name, _, units in rows], np.float32),
    )
    return events.select(key).join(weighed, key, "left", nulls_equal=True, maintain_order="left")


def net_weights(events: pl.DataFrame, feedback: Feedback) -> Floats:
    """Each event's weight, which is zero if a later one undid it."""
    weighed, pair = meanings(events, feedback), ["user_id", "anonymous", "item_id"]
    weights: Floats = weighed["weight"].to_numpy(writable=True)
    rows = events.select(pair).hstack(weighed.select("weight", "undoes")).with_row_index()
    rows = rows.join(rows.filter(pl.col("undoes") > 0), pair, "semi", maintain_order="left")
    weights[rows["index"].to_numpy()] = undone(
        rows.select(pair).rows(), rows["weight"].to_list(), rows["undoes"].to_list()
    )
    return weights


def standing(dataset: Dataset) -> Dataset:
    """Without the events that count for nothing, undo another, or were undone."""
    events, feedback = dataset.events, feedback_of(dataset)
    undoing = meanings(events, feedback)["undoes"].to_numpy() > 0
    return replace(dataset, events=events.filter((net_weights(events, feedback) != 0) & ~undoing))


def _unrated(ratings: pl.Series, top: float) -> list[float]:
    """Logs of stars write 0 or -1 for none. A scale that goes on below zero has no such mark."""
    low = ratings.filter(ratings <= 0).unique().to_list()
    if not STAR_SCALES[0] <= top <= STAR_SCALES[1] or not set(low) <= {0, -1}:
        return []
    return sorted({0, *low})
