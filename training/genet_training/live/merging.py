"""Add what was sent to the service to the tables that were read from files."""

import json
from dataclasses import replace

import polars as pl

from genet_core.errors import RequestError
from genet_core.inputs.attributes import Kind, Value, coerce, kind_of
from genet_training.data.dataset import DTYPES, EVENTS, Dataset, kinds
from genet_training.live.tables import Live


def merged(dataset: Dataset, live: Live) -> tuple[Dataset, list[str]]:
    """The dataset with live events, items and users and no erased user; and notes on that."""
    live, erased, notes = live.usable(), live.erased(), list[str]()
    fresh = _not_in(dataset.events, _as_events(live.events, like=dataset.events))
    gone = pl.col("user_id").is_in(erased)
    together = replace(
        dataset,
        events=_in_time_order(dataset.events, fresh).remove(gone & ~pl.col("anonymous")),
        items=_overlaid(dataset.items, live.facts("item"), notes),
        users=_overlaid(dataset.users, live.facts("user"), notes).remove(gone),
        social=_befriended(dataset.social, live.facts("friend")).remove(
            gone | pl.col("friend_id").is_in(erased)
        ),
        reviews=dataset.reviews.remove(gone),
    )
    summary = (
        f"From the service: {len(fresh):,} events (not counting {len(live.events) - len(fresh):,} "
        f"that the files hold too), {live.facts('item')['id'].n_unique():,} items and "
        f"{live.facts('user')['id'].n_unique():,} users. Erased users left out: {len(erased):,}."
    )
    return together, [summary, *notes]


def _as_events(logged: pl.DataFrame, like: pl.DataFrame) -> pl.DataFrame:
    """An event sent with no time gets that of its arrival, unless the files give order alone."""
    timed = like["timestamp"].null_count() < len(like)
    arrival = pl.coalesce("joined_from", "seq") / 1e6
    return logged.with_columns(
        user_id=pl.coalesce("user_id", "session_id"),
        anonymous=pl.col("user_id").is_null(),
        timestamp=pl.coalesce("timestamp", arrival) if timed else pl.lit(None, pl.Float64),
    ).select(EVENTS.names())


def _not_in(files: pl.DataFrame, live: pl.DataFrame) -> pl.DataFrame:
    """The live events that the files lack. Each row of the files stands for at most one."""
    typed = ["event_type"] if files["event_type"].null_count() < len(files) else []
    same = ["user_id", "item_id", "millisecond", *typed]

    def numbered(events: pl.DataFrame) -> pl.DataFrame:
        events = events.with_columns(millisecond=(pl.col("timestamp") * 1000).round())
        return events.with_columns(occurrence=pl.int_range(pl.len()).over(same))

    held = files.drop_nulls("timestamp").join(live, on=["user_id", "item_id"], how="semi")
    lacking = numbered(live).join(
        numbered(held), [*same, "occurrence"], how="anti", nulls_equal=True, maintain_order="left"
    )
    return lacking.select(EVENTS.names())


def _in_time_order(files: pl.DataFrame, live: pl.DataFrame) -> pl.DataFrame:
    """Ties, and events without a time, keep the order of the files and then of arrival."""
    events = pl.concat([files.select(EVENTS.names()), live])
    return events.sort(pl.col("timestamp").forward_fill(), maintain_order=True)


def _overlaid(table: pl.DataFrame, facts: pl.DataFrame, notes: list[str]) -> pl.DataFrame:
    """The items or users, with posted ones added and posted attributes in place of theirs."""
    key, known = table.columns[0], kinds(table)
    new = facts.select(pl.col("id").unique().sort().alias(key)).join(
        table, on=key, how="anti", maintain_order="left"
    )
    table = pl.concat([table, new], how="diagonal")
    for (name,), posted in (
        facts.drop_nulls("name").sort("name", "id").group_by("name", maintain_order=True)
    ):
        values = [json.loads(value) for value in posted["value"]]
        kind = known.get(name) or kind_of(name, next((v for v in values if v is not None), None))
        column = pl.Series(name, _coerced(name, kind, values, notes), DTYPES[kind])
        changes = pl.DataFrame([posted["id"].alias(key), column])
        table = pl.concat([table, changes.clear()], how="diagonal")
        table = table.update(changes, on=key, include_nulls=True, maintain_order="left")
    return table


def _coerced(name: str, kind: Kind, values: list[object], notes: list[str]) -> list[Value | None]:
    """A value no longer fits when the files have since changed its attribute's kind."""
    coerced: list[Value | None] = []
    misfits = 0
    for value in values:
        try:
            coerced.append(coerce({name: value}, {name: kind})[name])
        except RequestError:
            coerced.append(None)
            misfits += 1
    if misfits:
        notes.append(f"{misfits:,} posted values of {name} are not a {kind}, and count as missing.")
    return coerced


def _befriended(social: pl.DataFrame, facts: pl.DataFrame) -> pl.DataFrame:
    """Posted friendships, and their ends, take the place of what the files say of the pair."""
    ends = pl.col("user_id", "friend_id")
    pair = [pl.min_horizontal(ends).alias("user_id"), pl.max_horizontal(ends).alias("friend_id")]
    posted = facts.select(user_id="id", friend_id="name", holds=pl.col("value") == "true")
    posted = posted.with_columns(pair).unique(social.columns, keep="last", maintain_order=True)
    kept = social.with_columns(pair).join(posted, social.columns, how="anti", maintain_order="left")
    return pl.concat([kept, posted.filter("holds").drop("holds")])
