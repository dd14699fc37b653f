"""The data of a new model beside that of the current version, which no export can bend."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from genet_core.compiled.arrays import Ints
from genet_core.compiled.vocabulary import Vocabulary
from genet_core.model.model import Model
from genet_training.data.corpus import Corpus
from genet_training.data.log import Log

LEAST_KEPT = 0.6  # of any amount: an ordinary night keeps more
NEARLY_ALL = 0.85  # of what an ordinary night has no reason to lose
FEWEST = 20  # A smaller loss shows nothing, so a young service's first events pass.


def falls_short(kept: float, expected: float, least: float = LEAST_KEPT) -> bool:
    return kept < least * expected and expected - kept >= FEWEST


def part(count: float, whole: float) -> str:
    """As in "30 of 120 (25%)"."""
    return f"{count:,.0f} of {whole:,.0f} ({count / whole:.0%})"


@dataclass(frozen=True)
class Succession:
    """`corpus` is to succeed the data of `current`. Each numbers users and items its own way."""

    current: Model
    corpus: Corpus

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
        """The events of the current version's users. It keeps no anonymous session."""
        starts, items, weights, times = self.current.users.histories
        shape = len(self.users), len(self.items)
        people = np.repeat(np.arange(shape[0], dtype=np.int32), np.diff(starts))
        return Log(people, items, weights, times, np.zeros(len(items), np.float32), shape)

    @property
    def anonymous_events(self) -> int:
        """How many more events the current version has learnt."""
        return self.current.metadata.summary["events"] - len(self.before)

    @property
    def mostly_anonymous(self) -> bool:
        return self.anonymous_events > len(self.before)


def _inverse(known: Vocabulary, ids: list[str]) -> Ints:
    rows, places = known.rows(ids), np.full(len(known), -1, np.int32)
    places[rows[rows >= 0]] = np.flatnonzero(rows >= 0)
    return places
