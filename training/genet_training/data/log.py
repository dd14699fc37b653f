"""Events as numbers, grouped by person."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from genet_core.compiled.arrays import Floats, Ints, Mask, offsets
from genet_core.model.histories import Histories


@dataclass(frozen=True)
class Log:
    """One entry an event, by person and then by time. People are users, then anonymous sessions."""

    people: Ints
    items: Ints
    weights: Floats
    times: Floats  # 0 where unknown
    progress: Floats  # its place in the order of all events, from 0 to 1
    shape: tuple[int, int]  # people, items

    def __len__(self) -> int:
        return len(self.items)

    @cached_property
    def timed(self) -> bool:
        return bool(self.times.any())

    def where(self, kept: Mask) -> Log:
        fields = ("people", "items", "weights", "times", "progress")
        return replace(self, **{name: getattr(self, name)[kept] for name in fields})

    @cached_property
    def lengths(self) -> Ints:
        return np.bincount(self.people, minlength=self.shape[0])

    @cached_property
    def starts(self) -> Ints:
        return offsets(self.lengths)

    @cached_property
    def liked(self) -> Log:
        return self if (self.weights > 0).all() else self.where(self.weights > 0)

    @cached_property
    def matrix(self) -> Any:
        """Sparse [people, items]: how many events each pair has."""
        return sparse.csr_array(
            (np.ones(len(self), np.float32), (self.people, self.items)), self.shape
        )

    @cached_property
    def firsts(self) -> Mask:
        """Whether each event is its person's first with its item."""
        firsts = np.zeros(len(self), np.bool_)
        pairs = self.people.astype(np.int64) * self.shape[1] + self.items
        firsts[np.unique(pairs, return_index=True)[1]] = True
        return firsts

    @cached_property
    def likes(self) -> Ints:
        """For each item, the events in its favour."""
        return np.bincount(self.liked.items, minlength=self.shape[1])

    @cached_property
    def audiences(self) -> Ints:
        """For each item, the distinct people behind those events."""
        return np.bincount(self.liked.items[self.liked.firsts], minlength=self.shape[1])

    @property
    def popularity(self) -> Floats:
        """Each item's audience, with its number of events to break ties."""
        return self.audiences + self.likes / (len(self) + 1)

    def histories(self, people: int) -> Histories:
        """The events of the first so many people."""
        end = self.starts[people]
        return Histories(
            self.starts[: people + 1], self.items[:end], self.weights[:end], self.times[:end]
        )

    def spans(self, starts: Ints, ends: Ints) -> Histories:
        """One history for each span of events."""
        bounds = offsets(ends - starts)
        events = np.arange(bounds[-1]) + np.repeat(starts - bounds[:-1], ends - starts)
        return Histories(bounds, self.items[events], self.weights[events], self.times[events])
