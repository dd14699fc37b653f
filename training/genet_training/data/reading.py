"""A folder of tables becomes a `Dataset`, with notes on all that was inferred or left out."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from genet_core.errors import DataError
from genet_core.inputs.attributes import Kind
from genet_core.inputs.hyperedges import Side
from genet_training.data import columns
from genet_training.data.attributes import typed
from genet_training.data.config import FILE_NAME, dotted, load_config
from genet_training.data.dataset import EVENTS, Dataset
from genet_training.data.events import events_of, numbers
from genet_training.data.table import ENDINGS, Table, load, locate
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
    paths = {layout: locate(folder, layout, getattr(config, layout.name)) for layout in cleaners}
    notes = _unused_files(folder, paths)
    tables: dict[str, Any] = {
        layout.name: cleaners[layout](load(path, layout, getattr(config, layout.name), notes))
        for layout, path in paths.items()
        if path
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


def _friendships(table: Table) -> pl.DataFrame:
    own = table.cells["user_id"] == table.cells["friend_id"]
    return table.without(own, "users named as their own friend").cells.select(
        "user_id", "friend_id"
    )


def _reviews(table: Table) -> pl.DataFrame:
    ids = [table.column("user_id"), table.column("item_id")]
    return pl.DataFrame([*ids, numbers(table, "rating"), table.column("text")])
