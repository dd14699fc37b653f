"""The trained users, less those who were erased, and how a query becomes an asker."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import orjson

from genet_core.arrays import Ints, Ragged, offsets, ragged, take
from genet_core.attributes import Attributes, coerce, updated
from genet_core.catalogue import Catalogue
from genet_core.histories import Askers, Histories, continued
from genet_core.hyperedges import Joiner
from genet_core.model import Model
from genet_core.query import Event, Query


class People:
    def __init__(self, model: Model, catalogue: Catalogue) -> None:
        self._model = model
        self._catalogue = catalogue
        self._joiner = Joiner.of(model.facts.user_scheme)
        self._erased = np.zeros(len(model.user_ids) + 1, np.bool_)  # the last stands for row -1
        self._any_erased = False

    def erase(self, user_id: str) -> None:
        """Stop using the user's trained vector, history, attributes and friendships."""
        self._erased[self._model.user_ids.row(user_id)] = True
        self._any_erased = True

    def check(self, attributes: Mapping[str, Any]) -> None:
        """Refuse a value that does not fit the kind of its attribute."""
        coerce(attributes, self._model.facts.user_kinds)

    def knows(self, user_id: str) -> bool:
        return self._row(user_id) >= 0

    def history(self, user_id: str) -> list[Event]:
        if (row := self._row(user_id)) < 0:
            return []
        starts, items, _, times = self._model.users.histories
        events = slice(starts[row], starts[row + 1])
        ids = self._model.item_ids.ids(items[events])
        return [Event(id_, at or None) for id_, at in zip(ids, times[events].tolist(), strict=True)]

    def friends(self, user_id: str) -> list[str]:
        friends = take(self._model.users.friends, self._rows([user_id])).values
        return self._model.user_ids.ids(friends[~self._erased[friends]])

    def attributes(self, user_id: str) -> Attributes:
        return self._attributes(self._row(user_id))

    def askers(self, queries: Sequence[Query]) -> Askers:
        model, weight = self._model, self._model.facts.feedback.weight
        users = self._rows([query.user_id or "" for query in queries])
        events = [event for query in queries for event in query.events]
        timed = len(model.counts.periods) > 0
        live = Histories(
            offsets([len(query.events) for query in queries]),
            self._catalogue.rows([event.item_id for event in events]),
            np.array([weight(event.event_type, event.rating) for event in events], np.float32),
            np.array([timed and (event.timestamp or 0) for event in events], np.float64),
        )
        histories = continued(model.users.histories, users, live)
        idle = np.zeros(len(queries))
        for person, query in enumerate(queries):
            end = histories.starts[person + 1] if timed and not query.events else 0
            if end and end > histories.starts[person] and histories.times[end - 1]:
                idle[person] = max(model.counts.periods[-1] - histories.times[end - 1], 0)
        return Askers(
            users, histories, self._friends(queries, users), self._edges(queries, users), idle
        )

    def _rows(self, user_ids: Sequence[str]) -> Ints:
        rows = self._model.user_ids.rows(user_ids)
        if self._any_erased:
            rows[self._erased[rows]] = -1
        return rows

    def _row(self, user_id: str) -> int:
        return int(self._rows([user_id])[0])

    def _attributes(self, row: int) -> Attributes:
        return orjson.loads(self._model.user_attributes.ids([row])[0]) if row >= 0 else {}

    def _friends(self, queries: Sequence[Query], users: Ints) -> Ragged:
        friends = take(self._model.users.friends, users)
        if any(query.friends is not None for query in queries):
            friends = ragged(
                [
                    friends.row(person)
                    if query.friends is None
                    else np.setdiff1d(self._rows(query.friends), [-1, users[person]])
                    for person, query in enumerate(queries)
                ]
            )
        if self._any_erased:
            kept = ~self._erased[friends.values]
            return Ragged(offsets(kept)[friends.starts], friends.values[kept])
        return friends

    def _edges(self, queries: Sequence[Query], users: Ints) -> Ragged:
        edges = take(self._model.users.edges, users)
        if not any(query.attributes for query in queries):
            return edges
        return ragged(
            [
                self._join(users[person], query.attributes)
                if query.attributes
                else edges.row(person)
                for person, query in enumerate(queries)
            ]
        )

    def _join(self, row: int, changes: Mapping[str, Any]) -> Ints:
        attributes = updated(self._attributes(row), changes, self._model.facts.user_kinds)
        edges = self._model.edge_names.rows(self._joiner.names([attributes])[0])
        return edges[edges >= 0]
