"""The items as they are now: those trained, with all that was added, edited or hidden since."""

import time
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import orjson

from genet_core.catalogue.columns import LiveColumns
from genet_core.catalogue.filters import Eligible, passing, within
from genet_core.catalogue.live_counts import LiveCounts, Signals
from genet_core.compiled.arrays import Floats, Ints, Mask, Ragged, grown, offsets, unit_rows
from genet_core.errors import RequestError
from genet_core.inputs.attributes import Attributes, Kind, kinds_of, shown, updated
from genet_core.inputs.feedback import FIRST_EVENTS
from genet_core.inputs.hyperedges import Joiner, on_sphere, rarest
from genet_core.inputs.releases import release_days
from genet_core.inputs.words import terms
from genet_core.model.item_table import (
    SPACES,
    STATS,
    ItemTable,
    Stat,
    new_records,
    record_of,
    records_of,
    trained_table,
)
from genet_core.model.model import Model
from genet_core.model.texts import Texts, nearest_texts, term_rows, trained_texts
from genet_core.query import Near

POOLED = 1000  # Up to this many trained items without events are searched with the added ones.
RULES_KEPT = 16  # The eligible items of this many recent rules are cached.
CONTENT_WEIGHT = 2  # In a new item's vectors, its attributes weigh as much as this many events.


class Catalogue:
    """A trained item keeps its row and, if it had events, its vectors. Added items follow."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._trained = len(model.item_ids)
        self._joiner = Joiner.of(model.metadata.item_scheme)
        self._columns = LiveColumns(model.columns, model.metadata.item_kinds)
        self._item_table = trained_table(model.records, model.item_edges)
        self._added: dict[str, int] = {}
        self.counts = LiveCounts(model, self._added)
        self._texts = trained_texts(model.words)
        self._added_ids: list[str] = []
        self._edited: dict[int, Attributes] = {}
        self._companions: defaultdict[str, list[Sequence[str]]] = defaultdict(list)
        self._visible = np.ones(self._trained, np.bool_)
        self._stale: set[int] = set()
        unseen = model.counts.popular[model.records[model.counts.popular, Stat.NEW] > 0]
        self._pooled = unseen[:POOLED]
        self._eligible = lru_cache(RULES_KEPT)(self._select)

    def __len__(self) -> int:
        return self._trained + len(self._added_ids)

    @property
    def kinds(self) -> Mapping[str, Kind]:
        return self._columns.kinds

    @property
    def item_table(self) -> ItemTable:
        self.refresh()
        return self._item_table

    @property
    def texts(self) -> Texts:
        self.refresh()
        return self._texts

    def refresh(self) -> None:
        """Build the vectors of the items that changed, so that the next list need not wait."""
        if self._stale:
            self._rebuild(sorted(self._stale))
            self._stale.clear()

    def warm_up(self) -> None:
        """Load or compile the kernels that only a write would need."""
        self.counts.add_tentatively(Signals.of([]))
        self._reread(np.empty(0, np.int64), [])

    def rows(self, item_ids: Sequence[str]) -> Ints:
        """The row of each item, or -1."""
        rows = self._model.item_ids.rows(item_ids)
        if self._added and not self._added.keys().isdisjoint(item_ids):
            added = np.array([self._added.get(id_, -1) for id_ in item_ids], np.int32)
            return np.maximum(rows, added)
        return rows

    def id(self, row: int) -> str:
        trained = self._trained
        return self._model.item_ids[row] if row < trained else self._added_ids[row - trained]

    def ids(self, rows: Ints) -> list[str]:
        if not self._added:
            return self._model.item_ids.ids(rows)
        ids = self._model.item_ids.ids(np.minimum(rows, self._trained - 1))
        for place in np.flatnonzero(rows >= self._trained).tolist():
            ids[place] = self.id(rows[place])
        return ids

    def attributes(self, row: int) -> Attributes:
        if row in self._edited or row >= self._trained:
            return self._edited.get(row, {})
        trained: Attributes = orjson.loads(self._model.item_attributes[row])
        return trained

    def shown(self, row: int) -> Attributes:
        return shown(self.attributes(row), self.kinds)

    def settle(self, kinds: Mapping[str, Kind]) -> None:
        """Give these kinds to the attributes that have none."""
        self._columns.kinds |= {**kinds, **self.kinds}

    def put(
        self, item_id: str, attributes: Mapping[str, Any] | None = None, hidden: bool | None = None
    ) -> None:
        """Create an item, or change the fields given."""
        row = self._row(item_id)
        if row < 0:
            row = self._add(item_id)
        if attributes:
            before = self.attributes(row)
            if not attributes.keys() <= self.kinds.keys():
                self.settle(kinds_of([attributes]))
            if (after := updated(before, attributes, self.kinds)) != before:
                self._edited[row] = after
                self._columns.change(row, before, after)
                row = self._renew(item_id, row)
        if hidden is not None:
            self._visible[row] = not hidden
        self._eligible.cache_clear()

    def observe(self, item_id: str, companions: Sequence[str]) -> None:
        """Note an event of a new item, with what that person had just before."""
        if len(self._companions[item_id]) < FIRST_EVENTS:
            self._companions[item_id].append(tuple(companions))
            if (row := self._row(item_id)) >= 0:
                self._renew(item_id, row)

    def new_among(self, item_ids: Iterable[str]) -> set[str]:
        """The items among these of which the model learnt no event."""
        ids = list(item_ids)
        new = self.untrained(self._model.item_ids.rows(ids))
        return {ids[place] for place in np.flatnonzero(new)}

    def untrained(self, rows: Ints) -> Mask:
        """Whether the model learnt no event of the items in these of its rows, or in row -1."""
        new: Mask = (rows < 0) | (self._model.records[rows, Stat.NEW] > 0)
        return new

    def describe(self, item_id: str) -> dict[str, Any] | None:
        row = self._row(item_id)
        if row < 0:
            return None
        record = record_of(self.item_table, row)
        return {
            "attributes": self.shown(row),
            "hidden": not self._visible[row],
            "new": bool(record[Stat.NEW]),
            "events": round(float(np.expm1(record[Stat.EVENTS]))),
        }

    def records(self, rows: Ints) -> Floats:
        return records_of(self.item_table, rows)

    def eligible(
        self, conditions: Mapping[str, Any] | None, near: Near | None, at: float | None = None
    ) -> Eligible:
        """The visible items that pass the rules at a time. The last few answers are kept."""
        if not conditions:
            return self._eligible(None, near, 0)
        dated = any(self.kinds.get(name) == "date" for name in conditions)
        now = int(at or self.counts.newest_time or time.time()) if dated else 0
        try:
            return self._eligible(orjson.dumps(conditions), near, now)
        except orjson.JSONEncodeError as error:
            raise RequestError("filter", str(error)) from error

    def _row(self, item_id: str) -> int:
        return self._added.get(item_id) or self._model.item_ids.row(item_id)

    def _select(self, conditions: bytes | None, near: Near | None, now: int) -> Eligible:
        mask = self._visible[: len(self)].copy()
        for passed in passing(self._columns, orjson.loads(conditions) if conditions else {}, now):
            mask &= passed
        if near:
            mask &= within(self._columns, near)
        added = np.arange(self._trained, len(self), dtype=np.int32)
        return Eligible(mask, np.concatenate([self._pooled, added]))

    def _add(self, item_id: str) -> int:
        row = self._added[item_id] = len(self)
        self._added_ids.append(item_id)
        self._visible = grown(self._visible, len(self), True)
        self._columns.size = len(self)
        self._stale.add(row)
        self.counts.place(item_id, row)
        return row

    def _renew(self, item_id: str, row: int) -> int:
        """Have a new item's vectors rebuilt. Trained rows are frozen, so it moves out of one."""
        if row >= self._trained:
            self._stale.add(row)
        elif self._model.records[row, Stat.NEW]:
            attributes, moved = self.attributes(row), self._add(item_id)
            self._edited[moved] = attributes
            self._columns.change(moved, {}, attributes)
            self._visible[moved], self._visible[row] = self._visible[row], False
            self._eligible.cache_clear()
            return moved
        return row

    def _rebuild(self, rows: list[int]) -> None:
        """Join added items to their hyperedges, as training does, and apply their first events."""
        model, attributes = self._model, [self.attributes(row) for row in rows]
        width, places = model.item_edges.shape[1], np.array(rows) - self._trained
        named = self._joiner.names(attributes)
        numbers = model.edge_names.rows([name for names in named for name in names])
        joined = rarest(Ragged(offsets([len(names) for names in named]), numbers), width)
        records = new_records(
            model.edges, joined, on_sphere(attributes), model.metadata.unit_length
        )
        records[:, Stat.RELEASED] = release_days(attributes, self.kinds)
        for place, record in zip(places, records, strict=True):
            if events := self._companions.get(self._added_ids[place]):
                self._apply(events, record)
        self._item_table = self._item_table._replace(
            added_records=grown(self._item_table.added_records, len(self._added_ids), 0),
            added_edges=grown(self._item_table.added_edges, len(self._added_ids), -1),
        )
        self._item_table.added_records[places], self._item_table.added_edges[places] = (
            records,
            joined,
        )
        self._reread(places, attributes)

    def _reread(self, places: Ints, attributes: Sequence[Attributes]) -> None:
        """Give added items their terms, and their neighbours among the trained items."""
        words, size = self._model.words, len(self._added_ids)
        added = (
            grown(self._texts.added_terms, size, 0),
            grown(self._texts.added_neighbours, size, 0),
        )
        self._texts = Texts(words.terms, words.neighbours, *added)
        if width := words.terms.shape[1]:
            rows = term_rows(words.vocabulary, words.rarity, list(map(terms, attributes)), width)
            own = self._model.item_ids.rows([self._added_ids[place] for place in places])
            near = nearest_texts(words.postings, words.terms, rows, own, words.neighbours.shape[1])
            self._texts.added_terms[places], self._texts.added_neighbours[places] = rows, near

    def _apply(self, events: list[Sequence[str]], record: Floats) -> None:
        """Move a new item's vectors towards the trained items that its people had before it."""
        model = self._model
        record[Stat.EVENTS] = record[Stat.AUDIENCE] = np.log1p(len(events))
        company = [rows[rows >= 0] for rows in map(model.item_ids.rows, events)]
        pulls = [model.records[rows, :-STATS].mean(axis=0) for rows in company if len(rows)]
        if pulls:
            total = CONTENT_WEIGHT * record[:-STATS] + sum(pulls)
            vectors = total.reshape(len(SPACES), -1) / (CONTENT_WEIGHT + len(pulls))
            record[:-STATS] = (
                unit_rows(vectors) if model.metadata.unit_length else vectors
            ).ravel()
            record[Stat.TASTE_NORM] = max(record[Stat.TASTE_NORM], 1)
