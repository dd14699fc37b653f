"""A folder of tables becomes a `Dataset`, with notes on all that was inferred or left out."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatch
from functools import partial
from pathlib import Path, PurePath
from typing import Any

import polars as pl

from genet_core.errors import DataError
from genet_core.inputs.attributes import Kind
from genet_core.inputs.hyperedges import Side
from genet_training.data import columns
from genet_training.data.amounts import amounts, unreadable
from genet_training.data.attributes import typed
from genet_training.data.config import (
    FILE_NAME,
    Config,
    EventsConfig,
    TableConfig,
    dotted,
    load_config,
)
from genet_training.data.dataset import EVENTS, Dataset
from genet_training.data.events import events_of, numbers
from genet_training.data.files import ENDINGS, locate
from genet_training.data.moments import timeless
from genet_training.data.table import Table, load
from genet_training.data.weighing import sole_type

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
        columns.INTERACTIONS: partial(events_of, config=config.interactions),
        columns.ITEMS: partial(typed, config=config.items, settled=settled.get("item", {})),
        columns.USERS: partial(typed, config=config.users, settled=settled.get("user", {})),
        columns.SOCIAL: _friendships,
        columns.REVIEWS: _reviews,
    }
    names = {layout: _source_name(folder, layout, config) for layout in cleaners}
    notes = _unused_files(folder, names)
    tables: dict[str, Any] = {
        layout.name: cleaners[layout](
            _readable(load(folder, name, layout, getattr(config, layout.name), notes))
        )
        for layout, name in names.items()
        if name
    }
    events = tables.pop("interactions", EVENTS.to_frame())
    dataset = Dataset(
        events,
        **tables,
        event_weights=sole_type(events) | config.event_weights,
        top_rating=config.interactions.top_rating,
        unrated=config.interactions.unrated,
    )
    if dataset.events.is_empty() and dataset.items.is_empty():
        empty = next(filter(None, names.values()))
        raise DataError(f"{empty} holds no {'events' if names[columns.INTERACTIONS] else 'items'}")
    return Reading(dataset, notes, dotted(config.training))


def may_hold_table(folder: Path, name: str) -> bool:
    """Whether reading the folder could look into the folder of this name in it."""
    tables = {key: one for key, one in load_config(folder) if isinstance(one, TableConfig)}
    starts = (_first_step(one.file or key) for key, one in tables.items())
    return any(name == start or fnmatch(name.lower(), start.lower()) for start in starts)


def _first_step(pattern: str) -> str:
    """The entry of the data folder, or the glob of them, that a table lies in. "." is all."""
    return (*PurePath(pattern).parts, "*")[0]


def _source_name(folder: Path, layout: columns.Layout, config: Config) -> str | None:
    settings = getattr(config, layout.name)
    return f"{layout.name}.query" if settings.query else locate(folder, layout.name, settings)


def _unused_files(folder: Path, names: dict[columns.Layout, str | None]) -> list[str]:
    used = [_first_step(name) for name in names.values() if name]
    others = sorted(
        path.name
        for path in folder.iterdir()
        if path.name not in used and not any(map(PurePath(path.name).match, used))
    )
    tables = [name for name in others if name.lower().endswith(ENDINGS)]
    # Beside another table, `items` is likelier to have a misnamed log than to stand alone.
    if names[columns.INTERACTIONS] is None and (tables or names[columns.ITEMS] is None):
        raise DataError(
            f"{folder} has no interactions table (.csv, .tsv, .jsonl or .json, each also as .gz; "
            ".parquet, .xlsx, .zip, or a folder of parts); found "
            f"{', '.join(others[:FILES_LISTED]) or 'no other file'}. Rename the "
            f'file of events, or set file = "..." under [interactions] in {FILE_NAME}'
        )
    return [f"files not used: {', '.join(tables[:FILES_LISTED])}"] if tables else []


def _readable(table: Table) -> Table:
    """With `skip_incomplete`, without the rows whose rating, quantity or time is none."""
    config = table.config
    if not config.skip_incomplete or table.layout.has_attributes:
        return table
    faults: dict[str, pl.Series] = {
        name: unreadable(table, amounts(table, name))
        for name in ("rating", "quantity")
        if name in table.cells.columns
    }
    if isinstance(config, EventsConfig):
        faults["timestamp"] = timeless(table, config.time_format)
    # A fault in most rows lies in the column or its settings, and is still refused.
    faults = {name: wrong for name, wrong in faults.items() if 0 < wrong.sum() <= len(wrong) / 2}
    if not faults:
        return table
    wrong = pl.select(pl.any_horizontal(*faults.values())).to_series()
    return table.without(wrong, f"rows with an unreadable {' or '.join(faults)}")


def _friendships(table: Table) -> pl.DataFrame:
    own = table.cells["user_id"] == table.cells["friend_id"]
    return table.without(own, "users named as their own friend").cells.select(
        "user_id", "friend_id"
    )


def _reviews(table: Table) -> pl.DataFrame:
    ids = [table.column("user_id"), table.column("item_id")]
    return pl.DataFrame([*ids, numbers(table, "rating"), table.column("text")])
