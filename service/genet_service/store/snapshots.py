"""`Reads` as operations on the back end, and their results as a `Snapshot`."""

from collections.abc import Iterator, Sequence
from typing import Any

from genet_service.store import backend, layout
from genet_service.store.backend import Op
from genet_service.store.layout import SESSION, USER
from genet_service.store.model import (
    SHARED,
    ChangePage,
    Lookup,
    PersonState,
    Profile,
    Reads,
    Snapshot,
)

CHANGES_A_PAGE = 200


def operations(reads: Reads) -> list[Op]:
    """The changes come last, so that they are no older than the people's state."""
    ops: list[Op] = []
    for user_id, session_id, learnt, limit in reads.people:
        if user_id is not None:
            ops += layout.read_history(USER + user_id, learnt, limit), layout.read_profile(user_id)
        if session_id is not None:
            ops.append(layout.read_history(SESSION + session_id, 0, limit))
        if user_id is not None or session_id is not None:
            ops.append(layout.read_gru_state(layout.owner_of(user_id, session_id)))
    return [*ops, backend.changes(SHARED, reads.position, CHANGES_A_PAGE)]


def decoded(reads: Reads, results: Sequence[Any]) -> Snapshot:
    """Takes the results in the order in which `operations` asks for them."""
    remaining = iter(results)
    people = [_person(lookup, remaining) for lookup in reads.people]
    return Snapshot(people, _page(next(remaining), reads.position))


def _person(lookup: Lookup, results: Iterator[Any]) -> PersonState | None:
    if lookup.user_id is None and lookup.session_id is None:
        return None
    history, fields = ([], {}) if lookup.user_id is None else (next(results), next(results))
    session = [] if lookup.session_id is None else next(results)
    profile = Profile.from_fields(fields) if fields else None
    gru_state = layout.as_gru_state(next(results))
    return PersonState(layout.as_events(history + session), len(session), profile, gru_state)


def _page(rows: Sequence[Any], position: int) -> ChangePage:
    changes = [change for row in rows if (change := layout.as_change(*row))]
    return ChangePage(changes, rows[-1][0] if rows else position, len(rows) == CHANGES_A_PAGE)
