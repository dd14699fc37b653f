"""The interactions table as events: whose each is, when it happened, and what it says."""

import time

import polars as pl

from genet_core.errors import QUOTED
from genet_core.inputs.times import DAY
from genet_training.data.amounts import MISSING_MARKS, amounts, unreadable, written
from genet_training.data.baskets import unsorted
from genet_training.data.config import EventsConfig
from genet_training.data.dataset import EVENTS
from genet_training.data.moments import moments
from genet_training.data.table import Table

NOBODY = [*MISSING_MARKS, "anonymous", "guest", "undefined", "(not set)", "-", "-1"]
CHOSEN, PASSED_OVER = ["1", "1.0", "true"], ["0", "0.0", "-1", "-1.0", "false"]  # labels
CLOCK_ERROR = DAY  # A local time without its offset can be most of a day ahead.


def events_of(table: Table, config: EventsConfig) -> pl.DataFrame:
    """In time order."""
    table = _without_nobody(table, config.anonymous)
    if table.cells.is_empty():
        table.note("no events")
        return EVENTS.to_frame()
    seconds, order = moments(table, config.time_format)
    user_id, anonymous = _people(table, config.anonymous)
    ratings = numbers(table, "rating")
    events = pl.DataFrame(
        {
            "user_id": user_id,
            "item_id": table.column("item_id"),
            "timestamp": seconds,
            "event_type": _types(table, ratings),
            "rating": ratings,
            "quantity": numbers(table, "quantity"),
            "anonymous": anonymous,
            "order": order,
        }
    ).remove(_future(table, seconds))
    if not order.count():
        table.note("no times, so events keep the order of the file")
    if not order.is_sorted():
        events = events.sort("order", maintain_order=True)
    events, shuffled = unsorted(events.drop("order"), events["order"])
    if shuffled:
        table.note(f"baskets whose order is only that of a sort, and is not learnt: {shuffled:,}")
    return events


def numbers(table: Table, name: str) -> pl.Series:
    """A column in which each cell is a number or empty."""
    values = amounts(table, name)
    if (wrong := unreadable(table, values)).any():
        cell = table.cells[name].filter(wrong)[0]
        table.refuse(wrong, f"{name} {cell[:QUOTED]!r} is not a number")
    if 0 < values.null_count() < len(values):
        table.note(f"rows with no {name}: {values.null_count():,}")
    return values


def _without_nobody(table: Table, anonymous: list[str]) -> Table:
    nobody = table.column("user_id").is_in(anonymous) & table.column("session_id").is_null()
    return table.without(nobody.fill_null(False), "rows with an anonymous user and no session_id")


def _people(table: Table, anonymous: list[str]) -> tuple[pl.Series, pl.Series]:
    """Who each event belongs to: its user, else the user who signed in during its session."""
    users, sessions = table.column("user_id"), table.column("session_id")
    if nobody := [*anonymous, *_placeholders(table)]:
        users = users.set((users.is_in(nobody) & sessions.is_not_null()).fill_null(False), None)
    if not users.has_nulls():
        return users, users.is_null()
    user, session = pl.col("user_id"), pl.col("session_id")
    signed_in = user.fill_null(user.drop_nulls().first().over(session))
    users = pl.DataFrame([users, sessions]).select(signed_in).to_series()
    if users.has_nulls():
        table.note(
            f"events that have only a session_id, learnt as anonymous: {users.null_count():,}"
        )
    # A session that shares its id with a user is still someone else.
    taken = sessions.is_in(users.drop_nulls().unique().implode()).fill_null(False)
    return users.fill_null(("session:" + sessions).zip_with(taken, sessions)), users.is_null()


def _placeholders(table: Table) -> list[str]:
    """The user ids such as NA that several sessions share."""
    visits = pl.DataFrame([table.column("user_id"), table.column("session_id")]).drop_nulls()
    users = visits.filter(pl.col("user_id").str.to_lowercase().is_in(NOBODY)).unique()["user_id"]
    found: list[str] = users.filter(users.is_duplicated()).unique().sort().to_list()
    if found:
        table.note(f"read user_id {', '.join(map(repr, found))} as nobody")
    return found


def _types(table: Table, ratings: pl.Series) -> pl.Series:
    """A row with a `label` of 0 and no rating is an item that was shown, and not chosen."""
    types, labels = table.column("event_type"), table.column("label").str.to_lowercase()
    if not set(written(labels.unique()).drop_nulls()) <= {*CHOSEN, *PASSED_OVER}:
        table.note("label is not used, as it is not 0 or 1 throughout")
        return types
    passed_over = labels.is_in(PASSED_OVER).fill_null(False) & ratings.is_null()
    if passed_over.any():
        table.note(f"rows with a label of 0, read as impressions: {passed_over.sum():,}")
    return types.set(passed_over, "impression")


def _future(table: Table, seconds: pl.Series) -> pl.Series:
    """The rows to leave out, as their times are still to come."""
    wrong = (seconds > time.time() + CLOCK_ERROR).fill_null(False)
    if wrong.any() and not table.config.skip_incomplete:
        cell, fix = table.cells["timestamp"].filter(wrong)[0], "skip_incomplete = true"
        table.refuse(
            wrong,
            f"timestamp {cell!r} is in the future; correct it or its time_format, or "
            f"{table.setting(fix)} to leave such rows out",
        )
    if wrong.any():
        table.note(f"left out rows with a time in the future: {wrong.sum():,}")
    return wrong
