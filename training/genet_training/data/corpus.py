"""A data set with its ids turned into row numbers."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from genet_core.compiled.arrays import Ints, Ragged, grouped, offsets
from genet_core.errors import DataError
from genet_core.inputs.attributes import Attributes, Kind, updated
from genet_core.inputs.feedback import Feedback
from genet_training.data.dataset import Dataset, Edits, kinds
from genet_training.data.log import Log
from genet_training.data.weighing import feedback_of, net_weights

REPEATING_SHARE = 0.02  # People are said to repeat items if this share of events are repeats.


@dataclass(frozen=True)
class Corpus:
    user_ids: list[str]
    item_ids: list[str]
    user_attributes: list[Attributes]
    item_attributes: list[Attributes]
    user_kinds: dict[str, Kind]
    item_kinds: dict[str, Kind]
    log: Log
    friends: Ragged
    reviews: pl.DataFrame  # user and item as rows; rating; text
    feedback: Feedback

    @property
    def repeats(self) -> bool:
        return bool(len(self.log) and 1 - self.log.firsts.mean() >= REPEATING_SHARE)


def index(dataset: Dataset) -> Corpus:
    """Users and items are numbered by their sorted ids, so that their numbers give nothing away."""
    feedback = feedback_of(dataset)
    events = dataset.events.with_columns(weight=net_weights(dataset.events, feedback))
    events = events.filter(pl.col("weight") != 0)
    if not (events["weight"] > 0).any():
        if len(dataset.events) and dataset.items.is_empty():
            raise DataError(
                "there is no event in favour of an item, and no items table to learn from"
            )
        events = events.clear()  # What was sent on day one must not stop the next training.
    social, named = dataset.social, events.filter(~pl.col("anonymous"))["user_id"]
    described = _ids(dataset.users, dataset.user_edits)
    users = _distinct(named, described, social["user_id"], social["friend_id"])
    items = _distinct(events["item_id"], _ids(dataset.items, dataset.item_edits))
    reviews = dataset.reviews.select(
        "rating",
        "text",
        user=_rows(dataset.reviews["user_id"], users),
        item=_rows(dataset.reviews["item_id"], items),
    )
    return Corpus(
        user_ids=users.to_list(),
        item_ids=items.to_list(),
        user_attributes=_attributes(dataset.users, dataset.user_edits, users),
        item_attributes=_attributes(dataset.items, dataset.item_edits, items),
        user_kinds=_kinds(dataset.users, dataset.user_edits),
        item_kinds=_kinds(dataset.items, dataset.item_edits),
        log=_log(events, users, items),
        friends=_friends(social, users),
        reviews=reviews.filter(pl.col("user") >= 0, pl.col("item") >= 0),
        feedback=feedback,
    )


def _distinct(*ids: pl.Series) -> pl.Series:
    return pl.concat([one.unique() for one in ids]).unique().sort()


def _rows(ids: pl.Series, known: pl.Series) -> Ints:
    rows = ids.cast(pl.Enum(known), strict=False).to_physical().cast(pl.Int32)
    return rows.fill_null(-1).to_numpy(writable=True)


def _log(events: pl.DataFrame, users: pl.Series, items: pl.Series) -> Log:
    anonymous = events["anonymous"].to_numpy()
    sessions = events["user_id"].filter(anonymous)
    distinct, people = _distinct(sessions), _rows(events["user_id"], users)
    people[anonymous] = len(users) + _rows(sessions, distinct)
    order = np.argsort(people, kind="stable")
    timed = events["timestamp"].null_count() < len(events)
    return Log(
        people=people[order],
        items=_rows(events["item_id"], items)[order],
        weights=events["weight"].to_numpy()[order],
        times=events["timestamp"].fill_null(0).to_numpy()[order],
        progress=(order if timed else _order_without_times(people[order])) / max(len(order), 1),
        shape=(len(users) + len(distinct), len(items)),
    )


def _order_without_times(people: Ints) -> Ints:
    """A place among all events for each, as if everyone's history spanned the same time."""
    lengths = np.bincount(people)
    share = (np.arange(len(people)) + 1 - offsets(lengths)[people]) / lengths[people]
    ties = np.random.default_rng(0).random(len(people))
    return np.argsort(np.lexsort((ties, share)))


def _ids(table: pl.DataFrame, edits: Edits) -> pl.Series:
    return pl.concat([table[:, 0], pl.Series(list(edits.changes), dtype=pl.String)])


def _kinds(table: pl.DataFrame, edits: Edits) -> dict[str, Kind]:
    """A column of the table has another kind than its edits only if genet.toml says so."""
    columns = kinds(table)
    return columns | {name: edits.kinds[name] for name in sorted(edits.kinds.keys() - columns)}


def _attributes(table: pl.DataFrame, edits: Edits, ids: pl.Series) -> list[Attributes]:
    attributes: list[Attributes] = [{} for _ in range(len(ids))]
    if table.width > 1:
        rows = _rows(table[:, 0], ids).tolist()
        table = pl.DataFrame([_seconds(column) for column in table])
        for row, given in zip(rows, table[:, 1:].iter_rows(named=True), strict=True):
            attributes[row] = {
                name: one for name, one in given.items() if one not in (None, [], "")
            }
    known, edited = _kinds(table, edits), pl.Series(list(edits.changes), dtype=pl.String)
    for row, changes in zip(_rows(edited, ids).tolist(), edits.changes.values(), strict=True):
        usable = {name: changes[name] for name in sorted(known.keys() & changes.keys())}
        attributes[row] = updated(attributes[row], usable, known)
    return attributes


def _seconds(column: pl.Series) -> pl.Series:
    return column.dt.epoch("us") / 1e6 if column.dtype == pl.Datetime else column


def _friends(social: pl.DataFrame, users: pl.Series) -> Ragged:
    pairs = np.stack([_rows(social["user_id"], users), _rows(social["friend_id"], users)], axis=1)
    pairs = pairs[pairs[:, 0] != pairs[:, 1]].astype(np.int64)
    both = np.concatenate([pairs, pairs[:, ::-1]])
    owners, friends = np.divmod(np.unique(both[:, 0] * len(users) + both[:, 1]), max(len(users), 1))
    return grouped(owners, friends, len(users))
