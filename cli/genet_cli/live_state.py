"""Carry what was sent to the service from its store to training, which knows no store."""

import json
from collections.abc import Iterator
from itertools import islice
from typing import Any

import click
import polars as pl

from genet_core.registry.versions import Versions
from genet_service.store.location import is_served
from genet_service.store.store import Store
from genet_training.data.dataset import Dataset
from genet_training.live.archive import Archive
from genet_training.live.merging import merged
from genet_training.live.tables import EVENTS, POSTED, Live

CHUNK = 100_000


def read_live(versions: Versions, store: Store | None) -> Live:
    """The store is read first: what another run trims from it meanwhile is then in the archive."""
    waiting = _snapshot(store) if store else Live()
    return Archive(versions.storage).read().followed_by(waiting)


def with_live_state(
    dataset: Dataset, versions: Versions, store: Store | None
) -> tuple[Dataset, dict[str, Any]]:
    """The dataset with all that was sent to the service, and the record of what that absorbs."""
    live = read_live(versions, store)
    if live.events.is_empty() and live.posted.is_empty():
        return dataset, {}
    dataset, notes = merged(dataset, live)
    click.echo("\n".join(notes))
    return dataset, store.absorbed(live.marks(store.identity)) if store else {}


def move_to_archive(versions: Versions, store: Store) -> None:
    """Events leave the store only once they are safe in the folder that it is served with."""
    waiting = _snapshot(store)
    click.echo(f"Archived {Archive(versions.storage).add(waiting):,} live events.")
    if is_served(versions.location):
        store.trim(waiting.marks(store.identity))
    elif len(waiting.events):
        click.echo(f"They stay in the store too, as {versions.location} was never served with it.")


def _snapshot(store: Store) -> Live:
    rows = ((store.identity, *event) for event in store.events({}))
    chunks = iter(lambda: list(islice(rows, CHUNK)), [])
    events = [pl.DataFrame(chunk, EVENTS, orient="row") for chunk in chunks]
    posted = pl.DataFrame(list(_facts(store)), POSTED, orient="row")
    return Live(pl.concat([EVENTS.to_frame(), *events]), posted)


def _facts(store: Store) -> Iterator[tuple[str, str, str | None, str | None]]:
    users = store.users()
    for kind, posted in (("item", store.items()), ("user", users)):
        for id_, one in posted.items():
            yield kind, id_, None, None
            yield from ((kind, id_, name, json.dumps(v)) for name, v in one.attributes.items())
    for id_, user in users.items():
        yield from (("friend", id_, name, json.dumps(v)) for name, v in user.friends.items())
    yield from (("erased", id_, None, None) for id_ in sorted(store.erased()))
