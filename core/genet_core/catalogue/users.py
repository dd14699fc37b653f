"""The trained users, less those who were erased, and how queries become a batch of users."""

from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np
import orjson

from genet_core.catalogue.items import Catalogue
from genet_core.compiled.arrays import Ints, Ragged, offsets, only, ragged, row_of, take
from genet_core.inputs.attributes import Attributes, Kind, updated
from genet_core.inputs.feedback import undone
from genet_core.inputs.hyperedges import Joiner
from genet_core.model.histories import TAKEN_BACK, Histories
from genet_core.model.model import Model
from genet_core.model.user_batch import UserBatch, user_batch
from genet_core.query import Event, Query


class UserDirectory:
    def __init__(self, model: Model, catalogue: Catalogue) -> None:
        self._model = model
        self._catalogue = catalogue
        self.kinds = dict(model.metadata.user_kinds)
        self._joiner = Joiner.of(model.metadata.user_scheme)
        # The extra entry is the one that row -1, an unknown user, reads and writes.
        self._erased = np.zeros(len(model.user_ids) + 1, np.bool_)
        self._any_erased = False

    def erase(self, user_id: str) -> None:
        """Stop using the user's trained vector, history, attributes and friendships."""
        self._erased[self._model.user_ids.row(user_id)] = True
        self._any_erased = True

    def settle(self, kinds: Mapping[str, Kind]) -> None:
        """Give these kinds to the attributes that have none."""
        self.kinds |= {**kinds, **self.kinds}

    def knows(self, user_id: str) -> bool:
        return self._row(user_id) >= 0

    def history(self, user_id: str) -> list[Event]:
        if (row := self._row(user_id)) < 0:
            return []
        starts, items, _, times = self._model.users.histories
        events = slice(starts[row], starts[row + 1])
        ids = self._model.item_ids.ids(items[events])
        return [Event(id_, at or None) for id_, at in zip(ids, times[events].tolist(), strict=True)]

    def last_items(self, user_ids: Sequence[str], count: int) -> dict[str, list[str]]:
        """The end of the trained history of each of these users that has one."""
        starts, items, _, _ = self._model.users.histories
        rows = zip(user_ids, self._rows(user_ids).tolist(), strict=True) if user_ids else ()
        ends = {id_: items[starts[row] : starts[row + 1]][-count:] for id_, row in rows if row >= 0}
        ids = iter(self._model.item_ids.ids(np.concatenate([*ends.values()])) if ends else ())
        return {user_id: list(islice(ids, len(end))) for user_id, end in ends.items()}

    def friends(self, user_id: str) -> list[str]:
        friends = take(self._model.users.friends, self._rows([user_id])).values
        return self._model.user_ids.ids(friends[~self._erased[friends]])

    def attributes(self, user_id: str) -> Attributes:
        return self._attributes(self._row(user_id))

    def batch(self, queries: Sequence[Query]) -> UserBatch:
        model, weight = self._model, self._model.metadata.feedback.weight
        users = self._rows([query.user_id or "" for query in queries])
        events = [event for query in queries for event in query.events]
        weights = [weight(event.event_type, event.rating, event.quantity) for event in events]
        live = Histories(
            offsets([len(query.events) for query in queries]),
            self._catalogue.rows([event.item_id for event in events]),
            np.array(weights, np.float32),
            np.array([event.timestamp or 0 for event in events], np.float64),
        )
        cancelled = self._undo(users, events, live) if min(weights, default=1) <= 0 else {}
        newest = self._catalogue.counts.newest_time
        now = [query.timestamp or _no_earlier(newest, query.events) for query in queries]
        batch = user_batch(
            model.users, model.counts.periods, users, users, live, np.array(now, float)
        )
        for person, places in cancelled.items():
            batch.histories.weights[batch.histories.starts[person] + places] = TAKEN_BACK
        if any(query.friends is not None for query in queries):
            batch = batch._replace(friends=self._friends(queries, batch))
        if self._any_erased:
            kept = ~self._erased[batch.friends.values]
            batch = batch._replace(friends=only(batch.friends, kept))
        if any(query.attributes for query in queries):
            batch = batch._replace(edges=self._edges(queries, batch))
        return batch

    def _undo(self, users: Ints, events: Sequence[Event], live: Histories) -> dict[int, Ints]:
        """Cancel the live events that later ones undo, and give the places of such trained ones."""
        undoes, trained = self._model.metadata.feedback.undoes, self._model.users.histories
        undoing, cancelled = np.zeros(len(events)), dict[int, Ints]()
        for at in np.flatnonzero(live.weights <= 0).tolist():
            undoing[at] = undoes(events[at].event_type, events[at].quantity)
        owners = np.searchsorted(live.starts, np.flatnonzero(undoing), side="right") - 1
        for person in set(owners.tolist()):
            new, row = np.arange(*live.starts[person : person + 2]), users[person]
            old = np.arange(*trained.starts[row : row + 2]) if row >= 0 else new[:0]
            items = live.items[new][undoing[new] > 0]
            places = np.flatnonzero(np.isin(trained.items[old], items))
            old, new = old[places], new[np.isin(live.items[new], items)]
            net = undone(
                trained.items[old].tolist() + live.items[new].tolist(),
                trained.weights[old].tolist() + live.weights[new].tolist(),
                [0] * len(old) + undoing[new].tolist(),
            )
            live.weights[new] = net[len(old) :]
            cancelled[person] = places[np.equal(net[: len(old)], 0)]
        return cancelled

    def _rows(self, user_ids: Sequence[str]) -> Ints:
        rows = self._model.user_ids.rows(user_ids)
        if self._any_erased:
            rows[self._erased[rows]] = -1
        return rows

    def _row(self, user_id: str) -> int:
        return int(self._rows([user_id])[0])

    def _attributes(self, row: int) -> Attributes:
        return orjson.loads(self._model.user_attributes[row]) if row >= 0 else {}

    def _friends(self, queries: Sequence[Query], batch: UserBatch) -> Ragged:
        return ragged(
            [
                row_of(batch.friends, person)
                if query.friends is None
                else np.setdiff1d(self._rows(query.friends), [-1, batch.rows[person]])
                for person, query in enumerate(queries)
            ]
        )

    def _edges(self, queries: Sequence[Query], batch: UserBatch) -> Ragged:
        return ragged(
            [
                self._join(batch.rows[person], query.attributes)
                if query.attributes
                else row_of(batch.edges, person)
                for person, query in enumerate(queries)
            ]
        )

    def _join(self, row: int, changes: Mapping[str, Any]) -> Ints:
        attributes = updated(self._attributes(row), changes, self.kinds)
        edges = self._model.edge_names.rows(self._joiner.names([attributes])[0])
        return edges[edges >= 0]


def _no_earlier(newest: float, events: Sequence[Event]) -> float:
    """The person's own last event may not have been counted yet."""
    return max(newest, events[-1].timestamp or 0) if events else newest
