"""The data of a new model beside that of the current version, which no export can change."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from genet_core.compiled.arrays import Ints
from genet_core.compiled.vocabulary import Vocabulary
from genet_core.model.model import Model
from genet_training.data.corpus import Corpus
from genet_training.data.log import Log

LEAST_KEPT = 0.6  # An ordinary night keeps at least this share of any amount.
NEARLY_ALL = 0.85  # It keeps this share of what it has no reason to lose.
FEWEST = 20  # A smaller loss is not counted, so that a young service's first events pass.


def falls_short(kept: float, expected: float, least: float = LEAST_KEPT) -> bool:
    return kept < least * expected and expected - kept >= FEWEST


def part(count: float, whole: float) -> str:
    """As in "30 of 120 (25%)"."""
    return f"{count:,.0f} of {whole:,.0f} ({count / whole:.0%})"


def events_of(model: Model) -> Log:
    """The events of a model's users. A model does not keep those of anonymous sessions."""
    starts, items, weights, times = model.users.histories
    shape = len(model.user_ids), len(model.item_ids)
    people = np.repeat(np.arange(shape[0], dtype=np.int32), np.diff(starts))
    return Log(people, items, weights, times, np.zeros(len(items), np.float32), shape)


@dataclass(frozen=True)
class Succession:
    """`corpus` is to replace the data of `current`. Each numbers users and items its own way.

    The `erased` users were deleted through the service, so their absence is no loss.
    """

    current: Model
    corpus: Corpus
    erased: Sequence[str] = ()

    @cached_property
    def users(self) -> Ints:
        """For each user of the current version, their row in the corpus, or -1."""
        return _inverse(self.current.user_ids, self.corpus.user_ids)

    @cached_property
    def items(self) -> Ints:
        """For each item of the current version, its row in the corpus, or -1."""
        return _inverse(self.current.item_ids, self.corpus.item_ids)

    @cached_property
    def before(self) -> Log:
        """The events of the current version's users, except the erased ones."""
        log = events_of(self.current)
        return log.where(~np.isin(log.people, self.current.user_ids.rows(self.erased)))

    @property
    def learnt(self) -> int:
        """How many events the current version has learnt in all."""
        return self.current.metadata.summary["events"]

    @property
    def anonymous_events(self) -> int:
        """How many of them belong to no user."""
        return self.learnt - len(self.current.users.histories.items)

    @property
    def events_before(self) -> int:
        """How many are left without those of erased users."""
        return len(self.before) + self.anonymous_events

    @property
    def mostly_anonymous(self) -> bool:
        return self.anonymous_events > len(self.before)


def _inverse(known: Vocabulary, ids: list[str]) -> Ints:
    rows, places = known.rows(ids), np.full(len(known), -1, np.int32)
    places[rows[rows >= 0]] = np.flatnonzero(rows >= 0)
    return places
