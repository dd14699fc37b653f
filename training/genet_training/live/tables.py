"""What was sent to the service, as two tables."""

from dataclasses import dataclass, field
from typing import Self

import polars as pl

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
    }
)
POSTED = pl.Schema(dict.fromkeys(("kind", "id", "name", "value"), pl.String()))
EVENT_KEY = ("store", "bucket", "seq")


@dataclass(frozen=True)
class Live:
    """`events` are identified by `EVENT_KEY`; `seq` is the time of arrival in microseconds.

    An event that moved from a session to its user is a copy, whose `joined_from` is the `seq` of
    the original. Each row of `posted` is one fact, with its `value` as JSON:

        kind      id        name            value
        item      item id   an attribute    its value, null if removed (no name: the item exists)
        user      user id   an attribute    likewise
        friend    user id   a friend's id   whether the friendship holds
        erased    user id
    """

    events: pl.DataFrame = field(default_factory=EVENTS.to_frame)
    posted: pl.DataFrame = field(default_factory=POSTED.to_frame)

    def followed_by(self, later: Self) -> "Live":
        """Both together, with each event once and the later value of each fact."""
        events = (
            pl.concat([self.events, later.events]).unique(EVENT_KEY).sort("seq", *EVENT_KEY[:2])
        )
        posted = pl.concat([self.posted, later.posted])
        return Live(events, posted.unique(["kind", "id", "name"], keep="last", maintain_order=True))

    def facts(self, kind: str) -> pl.DataFrame:
        return self.posted.filter(kind=kind).drop("kind")

    def erased(self) -> list[str]:
        return self.facts("erased")["id"].to_list()

    def marks(self, store: str) -> dict[int, int]:
        """The last sequence number in each of a store's buckets."""
        last = self.events.filter(store=store).group_by("bucket").agg(pl.col("seq").max())
        return dict(last.iter_rows())

    def usable(self) -> "Live":
        """Without erased users, and without the originals of events that have moved to a user."""
        erased = self.erased()
        moved = self.events.select("store", "session_id", seq="joined_from").drop_nulls()
        events = self.events.join(moved, on=moved.columns, how="anti", maintain_order="left")
        kind = pl.col("kind")
        return Live(
            events.remove(pl.col("user_id").is_in(erased)),
            self.posted.remove(
                (kind.is_in(["user", "friend"]) & pl.col("id").is_in(erased))
                | ((kind == "friend") & pl.col("name").is_in(erased))
            ),
        )
