"""What was sent to the service, as two tables."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, Self

import polars as pl

from genet_service.store.model import Flag, LoggedEvent, Marks, Profile
from genet_service.store.posted import Posted

EVENTS = pl.Schema(
    {
        "store": pl.String(),
        "bucket": pl.Int32(),
        "seq": pl.Int64(),
        "user_id": pl.String(),
        "session_id": pl.String(),
        "item_id": pl.String(),
        "timestamp": pl.Float64(),
        "event_type": pl.String(),
        "rating": pl.Float64(),
        "joined_from": pl.Int64(),
        "event_id": pl.String(),
        "quantity": pl.Float64(),
        "value": pl.Float64(),
        "recommendation_id": pl.String(),
    }
)
FACTS = pl.Schema(dict.fromkeys(("kind", "id", "name", "value"), pl.String()))
EVENT_KEY = ("store", "bucket", "seq")
CHUNK = 100_000  # events that are held as Python objects at a time


@dataclass(frozen=True)
class Live:
    """`events` are identified by `EVENT_KEY`; `seq` is the time of arrival in microseconds.

    An event that moved from a session to its user is a copy, whose `joined_from` is the `seq` of
    the original.
    """

    events: pl.DataFrame = field(default_factory=EVENTS.to_frame)
    posted: Posted = field(default_factory=Posted)

    def followed_by(self, later: Self) -> Live:
        """Both together, with each event once, and none that was erased or has moved to a user."""
        posted = self.posted.followed_by(later.posted)
        events = pl.concat([self.events, later.events]).unique(EVENT_KEY, keep="first")
        moved = events.select("store", "session_id", seq="joined_from").drop_nulls()
        through = pl.col("user_id").replace_strict(
            posted.removals.erased, default=0, return_dtype=pl.Int64
        )
        events = events.join(moved, on=moved.columns, how="anti").filter(pl.col("seq") > through)
        return Live(events.sort("seq", "store", "bucket"), posted)

    def up_to(self, store: str, marks: Marks) -> Live:
        """Without this store's later events, which a run that began later may have archived."""
        mark = pl.col("bucket").replace_strict(marks, return_dtype=pl.Int64)
        later = (pl.col("store") == store) & (pl.col("seq") > mark)
        return Live(self.events.remove(later), self.posted)

    def marks(self, store: str) -> dict[int, int]:
        """The last sequence number in each of a store's buckets."""
        last = self.events.filter(store=store).group_by("bucket").agg(pl.col("seq").max())
        return dict(last.iter_rows())

    def newest(self, store: str, count: int) -> Iterator[LoggedEvent]:
        """A store's last events, oldest first."""
        events = self.events.filter(store=store).sort("seq").tail(count)
        return map(LoggedEvent._make, events.drop("store").iter_rows())

    def by_owner(self, store: str) -> Iterator[LoggedEvent]:
        """A store's events, one history after another."""
        anonymous = pl.when(pl.col("user_id").is_null()).then("session_id")
        events = self.events.filter(store=store).sort("user_id", anonymous, "seq")
        return map(LoggedEvent._make, events.drop("store").iter_rows())


def as_table(
    store: str, events: Iterable[LoggedEvent], through: Marks | None = None
) -> pl.DataFrame:
    rows = ((store, *e) for e in events if through is None or e.seq <= through[e.bucket])
    chunks = iter(lambda: list(islice(rows, CHUNK)), [])
    return pl.concat([EVENTS.to_frame(), *(pl.DataFrame(c, EVENTS, orient="row") for c in chunks)])


def as_facts(posted: Posted) -> pl.DataFrame:
    """One row for each fact, with its `value` as JSON.

    kind      id         name            value
    item      item id    an attribute    its value, null if removed (no name: the item exists)
    user      user id    an attribute    likewise
    friend    user id    a friend's id   whether the friendship holds
    kind      the side   an attribute    its kind
    first     item id    an event        the items that came just before it
    flag      item id                    a sequence number, and whether it is hidden
    erased    user id                    the sequence number that the erasure reaches
    """
    named: dict[str, dict[Any, Any]] = {
        "item": posted.items,
        "user": posted.attributes("user"),
        "friend": {id_: user.friends for id_, user in posted.users.items()},
        "kind": posted.kinds,
        "first": posted.first_events,
        "flag": {id_: {None: flag} for id_, flag in posted.removals.flags.items()},
        "erased": {id_: {None: seq} for id_, seq in posted.removals.erased.items()},
    }
    rows = [
        (kind, id_, name, json.dumps(value))
        for kind, owners in named.items()
        for id_, values in owners.items()
        for name, value in values.items()
    ]
    bare = [(kind, id_, None, None) for kind in ("item", "user") for id_ in named[kind]]
    return pl.DataFrame([*bare, *rows], FACTS, orient="row")


def from_facts(facts: pl.DataFrame) -> Posted:
    posted = Posted()
    for kind, id_, name, text in facts.iter_rows():
        value = json.loads(text or "null")
        given = {} if name is None else {name: value}
        match kind:
            case "item":
                posted.items.setdefault(id_, {}).update(given)
            case "user":
                posted.users.setdefault(id_, Profile()).attributes.update(given)
            case "friend":
                posted.users.setdefault(id_, Profile()).friends.update(given)
            case "kind":
                posted.kinds[id_].update(given)
            case "first":
                posted.first_events.setdefault(id_, {}).update(given)
            case "flag":
                posted.removals.flags[id_] = Flag(*value)
            case "erased":
                posted.removals.erased[id_] = value or 0  # Format 1 did not say how far.
    return posted
