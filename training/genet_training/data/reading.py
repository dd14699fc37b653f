"""A folder of tables becomes a `Dataset`, with notes on all that was inferred or left out."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from genet_core.errors import QUOTED, DataError
from genet_core.inputs.attributes import Kind
from genet_core.inputs.hyperedges import Side
from genet_training.data import columns
from genet_training.data.amounts import amounts, unreadable
from genet_training.data.attributes import typed
from genet_training.data.config import FILE_NAME, dotted, load_config
from genet_training.data.dataset import EVENTS, Dataset
from genet_training.data.moments import moments
from genet_training.data.table import ENDINGS, Table, load, locate

FILES_LISTED = 20  # in a message


@dataclass(frozen=True)
class Reading:
    """What a folder held. `training` is genet.toml's table of that name, with dotted keys."""

    dataset: Dataset
    notes: list[str] = field(default_factory=list)
    training: dict[str, Any] = field(default_factory=dict)


def read(folder: Path, settled: Mapping[Side, Mapping[str, Kind]] = {}) -> Reading:
    """Read a data folder. Raises DataError, naming the file, the line and the fix.

    The kinds of the `settled` attributes are not inferred, though genet.toml may give others.
    """
    if not folder.is_dir():
        raise DataError(f"{folder} is not a folder; give the folder that holds interactions.csv")
    config = load_config(folder)
    cleaners: dict[columns.Layout, Callable[[Table], pl.DataFrame]] = {
        columns.INTERACTIONS: partial(_events, time_format=config.interactions.time_format),
        columns.ITEMS: partial(typed, config=config.items, settled=settled.get("item", {})),
        columns.USERS: partial(typed, config=config.users, settled=settled.get("user", {})),
        columns.SOCIAL: _friendships,
        columns.REVIEWS: _reviews,
    }
    paths = {layout: locate(folder, layout, getattr(config, layout.name)) for layout in cleaners}
    notes = _unused_files(folder, paths)
    tables: dict[str, Any] = {
        layout.name: cleaners[layout](load(path, layout, getattr(config, layout.name), notes))
        for layout, path in paths.items()
        if path
    }
    tables |= {"event_weights": config.event_weights, "top_rating": config.interactions.top_rating}
    dataset = Dataset(tables.pop("interactions", EVENTS.to_frame()), **tables)
    if dataset.events.is_empty() and dataset.items.is_empty():
        empty = next(path.name for path in paths.values() if path)
        raise DataError(f"{empty} holds no {'events' if paths[columns.INTERACTIONS] else 'items'}")
    return Reading(dataset, notes, dotted(config.training))


def _unused_files(folder: Path, paths: dict[columns.Layout, Path | None]) -> list[str]:
    others = sorted(path.name for path in folder.iterdir() if path not in paths.values())
    tables = [name for name in others if name.lower().endswith((*ENDINGS, ".json", ".xlsx"))]
    # Beside another table, `items` is likelier to have a misnamed log than to stand alone.
    if paths[columns.INTERACTIONS] is None and (tables or paths[columns.ITEMS] is None):
        raise DataError(
            f"{folder} has no interactions table (.csv, .tsv, .jsonl, each also as .gz, or "
            f".parquet); found {', '.join(others[:FILES_LISTED]) or 'no other file'}. Rename the "
            f'file of events, or set file = "..." under [interactions] in {FILE_NAME}'
        )
    return [f"files not used: {', '.join(tables[:FILES_LISTED])}"] if tables else []


def _events(table: Table, time_format: str | None) -> pl.DataFrame:
    if table.cells.is_empty():
        table.note("no events")
        return EVENTS.to_frame()
    seconds, order = moments(table, time_format)
    user_id, anonymous = _people(table)
    events = pl.DataFrame(
        {
            "user_id": user_id,
            "item_id": table.column("item_id"),
            "timestamp": seconds,
            "event_type": table.column("event_type"),
            "rating": _ratings(table),
            "anonymous": anonymous,
        }
    )
    if not order.count():
        table.note("no times, so events keep the order of the file")
    return events if order.is_sorted() else events.sort(order, maintain_order=True)


def _people(table: Table) -> tuple[pl.Series, pl.Series]:
    """Who each event belongs to: its user, else the user who signed in during its session."""
    users, sessions = table.column("user_id"), table.column("session_id")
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


def _ratings(table: Table) -> pl.Series:
    ratings = amounts(table, "rating")
    if (wrong := unreadable(table, ratings)).any():
        table.refuse(
            wrong, f"rating {table.cells['rating'].filter(wrong)[0][:QUOTED]!r} is not a number"
        )
    if 0 < ratings.null_count() < len(ratings):
        table.note(f"rows with no rating: {ratings.null_count():,}")
    return ratings


def _friendships(table: Table) -> pl.DataFrame:
    own = table.cells["user_id"] == table.cells["friend_id"]
    return table.without(own, "users named as their own friend").cells.select(
        "user_id", "friend_id"
    )


def _reviews(table: Table) -> pl.DataFrame:
    ids = [table.column("user_id"), table.column("item_id")]
    return pl.DataFrame([*ids, _ratings(table), table.column("text")])
