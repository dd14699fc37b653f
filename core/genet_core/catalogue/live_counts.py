"""A model's trends, carried on by the events that have come since."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from genet_core.compiled.arrays import Ints, grown
from genet_core.model.model import Model
from genet_core.model.trends import (
    FIRST_PREVIOUS,
    ITEM,
    LINKED_ITEMS,
    NEWEST_TIME,
    OWNER,
    PREVIOUS,
    TAG,
    UNRANKED,
    SavedTrends,
    Tally,
    Trends,
    fold,
    restored,
    saved,
)

MOST_UNTRAINED = (
    2**17
)  # Past this many ids that the model lacks, the less popular half is forgotten.


class Signals(NamedTuple):
    """Events to count. In `rows`, which `trends.py` describes, items are places in `item_ids`."""

    item_ids: Sequence[str]
    rows: Ints
    newest: float = 0  # the latest time of any event, in epoch seconds

    @classmethod
    def of(cls, events: Sequence[tuple[int, str, Sequence[str]]], newest: float = 0) -> Signals:
        """From each event's tag, its item, and the items before it, oldest first."""
        places: dict[str, int] = {}
        rows = np.full((len(events), FIRST_PREVIOUS + PREVIOUS), -1, np.int32)
        for row, (tag, item_id, before) in zip(rows, events, strict=True):
            ids = item_id, *before[: -PREVIOUS - 1 : -1]
            row[: len(ids) + 1] = tag, *(places.setdefault(id_, len(places)) for id_ in ids)
        return cls(list(places), rows, newest)


class Live(NamedTuple):
    """The trends, as compiled code reads them."""

    trends: Trends
    slots: Ints  # of each row of the catalogue
    rows: Ints  # of each slot, or -1 for an item that is not in the catalogue


class LiveCounts:
    """A trained item's slot is its trained row. Other ids get theirs as they are first counted.

    `added` is the catalogue's own map of the rows that it has added.
    """

    def __init__(self, model: Model, added: Mapping[str, int]) -> None:
        self._ids, self._added = model.item_ids, added
        self._trained = len(model.item_ids)
        self._never_counted = self._trained + MOST_UNTRAINED
        self._undo: list[tuple[NDArray[Any], Any, NDArray[Any]]] = []
        self.load(model.trends, [])

    @property
    def newest_time(self) -> float:
        return float(self.live.trends.clock[NEWEST_TIME])

    def load(self, source: SavedTrends, untrained: Sequence[str]) -> None:
        """Start from what `save` gave."""
        self._untrained = {id_: self._trained + place for place, id_ in enumerate(untrained)}
        self._certain = len(untrained)
        self._undo.clear()
        slots = np.arange(self._trained, dtype=np.int32)
        rows = np.append(slots, np.full(MOST_UNTRAINED + 1, -1, np.int32))
        self.live = Live(restored(source, self._never_counted + 1), slots, rows)
        for item_id, row in self._added.items():
            self.place(item_id, row)

    def save(self) -> tuple[SavedTrends, list[str]]:
        """The counts, and the ids of their untrained slots. It takes back the tentative ones."""
        self.take_back()
        return saved(self.live.trends), list(self._untrained)

    def place(self, item_id: str, row: int) -> None:
        """Note a row that the catalogue has added."""
        slots = grown(self.live.slots, row + 1, self._never_counted)
        self.live = self.live._replace(slots=slots)
        if (slot := self._untrained.get(item_id) or self._ids.row(item_id)) >= 0:
            slots[row], self.live.rows[slot] = slot, row

    def add(self, signals: Signals) -> None:
        """Count events for good. It takes back the tentative ones."""
        self.take_back()
        if len(self._untrained) + len(signals.item_ids) > MOST_UNTRAINED:
            self._forget()
        self._fold(self._slotted(signals), signals.newest)
        self._certain = len(self._untrained)

    def add_tentatively(self, signals: Signals) -> None:
        """Count events until `take_back`, as their place in everyone's order is not yet known."""
        trends, rows = self.live.trends, self._slotted(signals)
        if not self._undo:
            whole = trends.clock, trends.leaders, trends.heights
            self._undo += [(array, slice(None), array.copy()) for array in whole]
        items, tags, linked = rows[:, ITEM], rows[:, TAG], rows[:, ITEM:].ravel() % LINKED_ITEMS
        touched = [(trends.tallies, items), (trends.people, items), (trends.loads, tags)]
        touched += [(array, linked) for array in (trends.owners, trends.links, trends.strengths)]
        self._undo += [(array, places, array[places]) for array, places in touched]
        self._fold(rows, signals.newest)

    def take_back(self) -> None:
        while self._undo:
            array, places, values = self._undo.pop()
            array[places] = values
        while len(self._untrained) > self._certain:
            _, slot = self._untrained.popitem()
            if (row := self.live.rows[slot]) >= 0:
                self.live.slots[row], self.live.rows[slot] = self._never_counted, -1

    def _fold(self, rows: Ints, newest: float) -> None:
        trends = self.live.trends
        trends.clock[NEWEST_TIME] = max(trends.clock[NEWEST_TIME], newest)
        fold(trends, rows)

    def _slotted(self, signals: Signals) -> Ints:
        slots = np.append(self._ids.rows(signals.item_ids), np.int32(-1))
        for place in np.flatnonzero(slots[:-1] < 0).tolist():
            slots[place] = self._slot(signals.item_ids[place])
        rows = signals.rows.copy()
        rows[:, ITEM:] = slots[rows[:, ITEM:]]
        return rows

    def _slot(self, item_id: str) -> int:
        if item_id not in self._untrained and len(self._untrained) < MOST_UNTRAINED:
            self._untrained[item_id] = self._trained + len(self._untrained)
            if item_id in self._added:
                self.place(item_id, self._added[item_id])
        return self._untrained.get(item_id, -1)

    def _forget(self) -> None:
        """Keep the half of the untrained ids with the most people, and number them anew."""
        trends, first, ids = self.live.trends, self._trained, list(self._untrained)
        tallies = trends.tallies[first : first + len(ids)]
        order = np.lexsort((tallies[:, Tally.LAST], tallies[:, Tally.FRESH]))
        kept = np.sort(order[len(ids) // 2 :])
        moved = np.append(np.arange(first), np.full(MOST_UNTRAINED + 1, -1)).astype(np.int32)
        moved[first + kept] = first + np.arange(len(kept))
        self.load(_renumbered(saved(trends), moved), [ids[place] for place in kept])


def _renumbered(source: SavedTrends, moved: Ints) -> SavedTrends:
    """`moved` gives each slot's new number, or -1 to drop it. Its last entry is -1."""
    counted, trends = moved[source.counted], source.trends
    owners = moved[trends.owners[:, OWNER].astype(np.int64) - 1]
    links, leaders = moved[trends.links], moved[trends.leaders]
    trends.owners[:, OWNER] = owners + 1
    order = np.argsort(leaders < 0, axis=1, kind="stable")
    trends = trends._replace(
        tallies=trends.tallies[counted >= 0],
        people=trends.people[counted >= 0],
        leaders=np.take_along_axis(leaders, order, 1),
        heights=np.take_along_axis(np.where(leaders < 0, UNRANKED, trends.heights), order, 1),
        owners=trends.owners[owners >= 0],
        links=links.clip(0)[owners >= 0],
        strengths=(trends.strengths * (links >= 0)[:, None])[owners >= 0],
    )
    return SavedTrends(counted[counted >= 0], trends)
