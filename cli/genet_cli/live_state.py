"""Carry what was sent to the service from its archive to training, which knows no store."""

import math
from collections.abc import Mapping
from contextlib import suppress

import click
import polars as pl

from genet_core.errors import ModelError
from genet_core.inputs.attributes import Kind
from genet_core.inputs.hyperedges import Side
from genet_core.registry.versions import Versions
from genet_core.serialisation.folder import load_model
from genet_service.archive.archiving import Archived, archive
from genet_service.archive.keeper import Keeper
from genet_service.archive.tables import Live
from genet_service.store.model import MICROSECONDS
from genet_service.store.posted import Posted
from genet_training.data.dataset import Edits
from genet_training.merging import SENT_EVENTS, Sent, misfits


def move_to_archive(keeper: Keeper, taking_over: bool = False) -> Archived:
    archived = archive(keeper, taking_over)
    click.echo(f"Archived {archived.added:,} live events.")
    if archived.added and not archived.trimmed:
        folder = keeper.versions.location
        click.echo(f"They stay in the store too, as {folder} is not the folder that is served.")
    return archived


def sent_to_service(versions: Versions, archived: Archived | None) -> Sent:
    if archived is None:
        return Sent()
    return as_sent(archived.live, _served_kinds(versions, archived.live.posted))


def as_sent(live: Live, served_kinds: Mapping[Side, Mapping[str, Kind]]) -> Sent:
    """An erasure of unknown time takes every row of its user from the files."""
    posted = live.posted
    events = live.events.with_columns(
        user_id=pl.coalesce("user_id", "session_id"),
        anonymous=pl.col("user_id").is_null(),
        arrival=pl.coalesce("joined_from", "seq") / MICROSECONDS,
    )
    return Sent(
        events.select(SENT_EVENTS.names()),
        _edits(posted, "item", served_kinds.get("item", {})),
        _edits(posted, "user", served_kinds.get("user", {})),
        {
            (id_, f): holds
            for id_, user in posted.users.items()
            for f, holds in user.friends.items()
        },
        {id_: seq / MICROSECONDS or math.inf for id_, seq in posted.removals.erased.items()},
    )


def _edits(posted: Posted, side: Side, served: Mapping[str, Kind]) -> Edits:
    """An attribute keeps the kind that it is served with, if all its posted values fit that."""
    edits = Edits(posted.attributes(side), settled := posted.settled_kinds(side))
    other = {name: served[name] for name, kind in settled.items() if served.get(name, kind) != kind}
    kept = {name: kind for name, kind in other.items() if not misfits(edits, name, kind)}
    return Edits(edits.changes, settled | kept)


def _served_kinds(versions: Versions, posted: Posted) -> dict[Side, Mapping[str, Kind]]:
    with suppress(ModelError):
        if posted.items or posted.users:
            metadata = load_model(versions.open().folder).metadata
            return {"item": metadata.item_kinds, "user": metadata.user_kinds}
    return {}
