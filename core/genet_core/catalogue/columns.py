"""Item attributes by column, as trained and as edited since."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from genet_core.compiled.arrays import Floats, Ints, grouped, grown, row_of
from genet_core.compiled.vocabulary import Vocabulary
from genet_core.inputs.attributes import ORDERED, Attributes, Kind, label
from genet_core.inputs.hyperedges import SEPARATOR
from genet_core.model.model import Columns

_NO_NUMBERS = np.empty(0)


def _labels(attributes: Attributes) -> Iterator[str]:
    for name, value in attributes.items():
        if isinstance(value, list):
            yield from (name + SEPARATOR + one for one in value)
        elif isinstance(value, str):
            yield name + SEPARATOR + label(value)


def _numeric(kinds: Mapping[str, Kind]) -> list[str]:
    return [name for name, kind in kinds.items() if kind in ORDERED]


def columns_of(rows: Sequence[Attributes], kinds: Mapping[str, Kind]) -> Columns:
    index: dict[str, int] = {}
    pairs = [
        (index.setdefault(one, len(index)), item)
        for item, row in enumerate(rows)
        for one in _labels(row)
    ]
    owners, items = np.array(pairs, np.int32).reshape(-1, 2).T
    numbers = np.full((len(_numeric(kinds)), len(rows)), np.nan)
    columns = dict(zip(_numeric(kinds), numbers, strict=True))
    for item, row in enumerate(rows):
        for name in columns.keys() & row.keys():
            columns[name][item] = row[name]
    return Columns(Vocabulary.of(list(index)), grouped(owners, items, len(index)), numbers)


class LiveColumns:
    """The trained columns, overlaid with the items that were edited or added."""

    def __init__(self, trained: Columns, kinds: Mapping[str, Kind]) -> None:
        self.kinds = dict(kinds)
        self._trained = trained
        self.size = int(trained.numbers.shape[1])  # how many items there are
        self._numbers = dict(zip(_numeric(kinds), trained.numbers, strict=True))
        self._copied: set[str] = set()  # A model's column is copied before its first edit.
        self._edits: defaultdict[str, dict[int, object]] = defaultdict(dict)
        self._gained: defaultdict[str, set[int]] = defaultdict(set)
        self._lost: defaultdict[str, set[int]] = defaultdict(set)

    def change(self, item: int, before: Attributes, after: Attributes) -> None:
        old, new = set(_labels(before)), set(_labels(after))
        for one in new - old:
            _toggle(self._lost, self._gained, one, item)
        for one in old - new:
            _toggle(self._gained, self._lost, one, item)
        for name in before.keys() | after.keys():
            if self.kinds[name] in ORDERED:
                self._edits[name][item] = after.get(name, np.nan)

    def numbers(self, name: str) -> Floats:
        """The attribute of each item; NaN where missing. Edits cost no column until it is read."""
        self._numbers[name] = grown(self._numbers.get(name, _NO_NUMBERS), self.size, np.nan)
        if edits := self._edits.pop(name, None):
            if name not in self._copied:
                self._numbers[name] = self._numbers[name].copy()
                self._copied.add(name)
            self._numbers[name][list(edits)] = list(edits.values())
        column: Floats = self._numbers[name][: self.size]
        return column

    def held(self, name: str, values: Sequence[str]) -> Ints:
        """How many of the distinct values each item holds."""
        held = np.zeros(self.size, np.min_scalar_type(len(values)))
        labels = [name + SEPARATOR + value for value in values]
        for one, row in zip(labels, self._trained.labels.rows(labels), strict=True):
            if row >= 0:
                held[row_of(self._trained.holders, row)] += 1
            if one in self._gained:
                held[list(self._gained[one])] += 1
            if one in self._lost:
                held[list(self._lost[one])] -= 1
        return held


def _toggle(undo: dict[str, set[int]], do: dict[str, set[int]], one: str, item: int) -> None:
    """Take back the opposite change to this item's label if there is one, else note this one."""
    if item in undo.get(one, ()):
        undo[one].remove(item)
        if not undo[one]:
            del undo[one]
    else:
        do[one].add(item)
