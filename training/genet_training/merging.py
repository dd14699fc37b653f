"""Add what was sent to the service to the tables that were read from files."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import polars as pl

from genet_core.errors import RequestError
from genet_core.inputs.attributes import ORDERED, Kind, coerce
from genet_core.inputs.feedback import USUAL_SCALE
from genet_core.inputs.hyperedges import Side
from genet_training.data.baskets import unsorted
from genet_training.data.dataset import (
    EVENTS,
    SOCIAL,
    Dataset,
    Edits,
    kinds,
    scale_of,
)

SENT_EVENTS = pl.Schema(EVENTS | {"arrival": pl.Float64()})
# Sent ratings past the usual scale are strays, unless there are this many and this share of them.
STRAY_RATINGS, STRAY_SHARE = 20, 0.1


@dataclass(frozen=True)
class Sent:
    """`events` are in order of arrival, and `erased` gives the time of each user's erasure.

    Whatever else this holds of an erased user came after that. `friends` says for each pair
    whether the friendship holds.
    """

    events: pl.DataFrame = field(default_factory=SENT_EVENTS.to_frame)
    items: Edits = field(default_factory=Edits)
    users: Edits = field(default_factory=Edits)
    friends: Mapping[tuple[str, str], bool] = field(default_factory=dict)
    erased: Mapping[str, float] = field(default_factory=dict)

    @property
    def kinds(self) -> dict[Side, Mapping[str, Kind]]:
        return {"item": self.items.kinds, "user": self.users.kinds}


def merged(dataset: Dataset, sent: Sent) -> tuple[Dataset, list[str]]:
    """The dataset with live events, items and users and nothing erased; and notes on that."""
    events = _since_erasure(dataset.events, sent.erased)
    fresh = _not_in(events, _timed_like(dataset.events, sent.events))
    gone, unfriended = (pl.col(name).is_in(list(sent.erased)) for name in SOCIAL)
    together = replace(
        dataset,
        events=_in_time_order(events, fresh),
        users=dataset.users.remove(gone),
        social=_befriended(dataset.social.remove(gone | unfriended), sent.friends),
        reviews=dataset.reviews.remove(gone),
        top_rating=dataset.top_rating or _scale(dataset.ratings, fresh["rating"].drop_nulls()),
        item_edits=sent.items,
        user_edits=sent.users,
    )
    summary = (
        f"From the service: {len(fresh):,} events (not counting {len(sent.events) - len(fresh):,} "
        f"that the files hold too), {len(sent.items.changes):,} items and "
        f"{len(sent.users.changes):,} users. Erased users left out: {len(sent.erased):,}."
    )
    notes = [*_misfits(dataset.items, sent.items), *_misfits(dataset.users, sent.users)]
    return together, [summary, *notes]


def misfits(edits: Edits, name: str, kind: Kind) -> int:
    """How many of an attribute's values are not of this kind. Any value is a category or a text."""
    count = 0
    for changes in edits.changes.values() if kind in ORDERED else ():
        try:
            coerce({name: changes.get(name)}, {name: kind})
        except RequestError:
            count += 1
    return count


def _since_erasure(events: pl.DataFrame, erased: Mapping[str, float]) -> pl.DataFrame:
    """An erased user's row counts only if its time proves that it came after the erasure."""
    since = pl.col("user_id").replace_strict(erased, default=None, return_dtype=pl.Float64)
    later = pl.col("timestamp").is_between(since, time.time(), closed="right")
    return events.filter(since.is_null() | pl.col("anonymous") | later) if erased else events


def _timed_like(files: pl.DataFrame, sent: pl.DataFrame) -> pl.DataFrame:
    """An event sent with no time gets that of its arrival, unless the files give order alone."""
    if len(files) and not files["timestamp"].count():
        return sent.with_columns(timestamp=pl.lit(None, pl.Float64), arrival=None)
    return sent.with_columns(pl.coalesce("timestamp", "arrival"))


def _not_in(files: pl.DataFrame, live: pl.DataFrame) -> pl.DataFrame:
    """The live events that the files lack, none dated after its arrival.

    Each row of the files stands for at most one.
    """
    typed = ["event_type"] if files["event_type"].null_count() < len(files) else []
    same = ["user_id", "item_id", "millisecond", *typed]

    def numbered(events: pl.DataFrame) -> pl.DataFrame:
        events = events.with_columns(millisecond=(pl.col("timestamp") * 1000).round())
        return events.with_columns(occurrence=pl.int_range(pl.len()).over(same))

    held = files.drop_nulls("timestamp").join(live, on=["user_id", "item_id"], how="semi")
    lacking = numbered(live).join(
        numbered(held), [*same, "occurrence"], how="anti", nulls_equal=True, maintain_order="left"
    )
    return lacking.with_columns(pl.min_horizontal("timestamp", "arrival")).select(EVENTS.names())


def _in_time_order(files: pl.DataFrame, live: pl.DataFrame) -> pl.DataFrame:
    """Ties, and events without a time, keep the order of the files and then of arrival."""
    live = live.sort(pl.col("timestamp").forward_fill(), maintain_order=True)
    events = pl.concat([files.select(EVENTS.names()), unsorted(live, live["timestamp"])[0]])
    return events.sort(pl.col("timestamp").forward_fill(), maintain_order=True)


def _scale(filed: pl.Series, sent: pl.Series) -> float:
    """The files settle the scale. The service refuses ratings past it, but did not always."""
    if len(filed):
        return scale_of(filed)
    strays = max(STRAY_RATINGS, int(STRAY_SHARE * len(sent)))
    return max(USUAL_SCALE, scale_of(sent.sort(descending=True)[strays:]))


def _misfits(table: pl.DataFrame, edits: Edits) -> list[str]:
    """A value no longer fits once genet.toml has made its attribute a number or a date."""
    changed = [name for name, kind in kinds(table).items() if edits.kinds.get(name, kind) != kind]
    return [
        f"{count:,} posted values of {name} are not a {kinds(table)[name]}, and count as missing."
        for name in changed
        if (count := misfits(edits, name, kinds(table)[name]))
    ]


def _befriended(social: pl.DataFrame, friends: Mapping[tuple[str, str], bool]) -> pl.DataFrame:
    """Posted friendships, and their ends, take the place of what the files say of the pair."""
    ends = pl.col("user_id", "friend_id")
    pair = [pl.min_horizontal(ends).alias("user_id"), pl.max_horizontal(ends).alias("friend_id")]
    rows = [(*ids, holds) for ids, holds in friends.items()]
    posted = pl.DataFrame(rows, pl.Schema(SOCIAL | {"holds": pl.Boolean()}), orient="row")
    posted = posted.with_columns(pair).unique(social.columns, keep="last", maintain_order=True)
    kept = social.with_columns(pair).join(posted, social.columns, how="anti", maintain_order="left")
    return pl.concat([kept, posted.filter("holds").drop("holds")])
