"""Simple recommenders that follow everyone's events. They share no counting with GENET."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse

from genet_core.query import Listing, Query
from genet_training.evaluation.baselines import TIE_WEIGHT, Scores, largest, top
from genet_training.evaluation.questions import PERSON, Arrival, Split
from genet_training.evaluation.replay import Live

Columns = NDArray[np.int64]

HALF_LIVES = (30_000, 10_000, 3000, 1000, 300, 100, 30)  # in events; the first wins a tie
TRIAL_EVENTS = 10_000
TRIAL_STEP = 10
REACH = 5  # A rule joins items up to this many events apart.
LAST_ITEMS = 5
LAST_DECAY = 0.5  # The rules of each of a person's last items weigh this share of the next one's.


def live_baselines(split: Split) -> dict[str, Live]:
    weight = split.corpus.feedback.weight
    feedback = split.train.events.select("event_type", "rating", "quantity").iter_rows()
    events = split.train.events.with_columns(
        column=pl.col("item_id").replace_strict(split.columns, return_dtype=pl.Int64),
        liked=pl.Series([weight(*one) > 0 for one in feedback]),
    )
    liked = events.filter("liked")["column"].to_numpy()
    half_life, rules = _best_half_life(liked), _rules(events, len(split.catalogue))
    return {
        "live trending": Live(lambda: Trending(split, liked, half_life)),
        "live sequential rules": Live(lambda: Rules(split, liked, half_life, rules)),
    }


class Trending:
    """Each item's events in its favour. One counts half once `half_life` others have followed."""

    def __init__(self, split: Split, trained: Columns, half_life: float) -> None:
        self._split, self._half_life, self._arrived = split, half_life, 0
        self._counts = np.zeros(len(split.catalogue))
        _count(self._counts, trained, half_life)

    def hear(self, arrivals: Sequence[Arrival]) -> None:
        self._arrived += len(arrivals)
        weight = self._split.corpus.feedback.weight
        self._learn([one for one in arrivals if weight(*one.event.feedback) > 0])

    def lists(self, queries: Sequence[Query]) -> list[Listing]:
        listable = self._split.listable(self._arrived)
        return [top(self._split, query, self._scores(query), listable) for query in queries]

    def _learn(self, liked: Sequence[Arrival]) -> None:
        columns = [self._split.columns[one.event.item_id] for one in liked]
        _count(self._counts, np.array(columns, np.int64), self._half_life)

    def _scores(self, query: Query) -> Scores:
        return self._counts


class Rules(Trending):
    """What followed the person's last items. An item that came n events after another adds 1/n.

    The trend only orders the items that the rules leave level.
    """

    def __init__(
        self, split: Split, trained: Columns, half_life: float, rules: sparse.csr_array
    ) -> None:
        super().__init__(split, trained, half_life)
        self._trained = rules
        self._since: dict[str, dict[int, float]] = defaultdict(lambda: defaultdict(float))

    def _learn(self, liked: Sequence[Arrival]) -> None:
        super()._learn(liked)
        for _, event, before in liked:
            for distance, earlier in enumerate(reversed(before[-REACH:]), 1):
                self._since[earlier][self._split.columns[event.item_id]] += 1 / distance

    def _scores(self, query: Query) -> Scores:
        scores = self._counts * (TIE_WEIGHT / self._half_life)
        for age, item in enumerate(reversed(self._split.history(query)[-LAST_ITEMS:])):
            followers = self._followers(item)
            scores += followers * (LAST_DECAY**age / max(followers.sum(), 1))
        return scores

    def _followers(self, item: str) -> Scores:
        row, trained, since = self._split.columns[item], self._trained, self._since[item]
        cells = slice(trained.indptr[row], trained.indptr[row + 1])
        followers = np.zeros(len(self._counts))
        followers[trained.indices[cells]] = trained.data[cells]
        followers[list(since)] += list(since.values())
        return followers


def _count(counts: Scores, columns: Columns, half_life: float) -> None:
    """Fade the counts, and add these events to them in order."""
    counts *= 0.5 ** (len(columns) / half_life)
    np.add.at(counts, columns, 0.5 ** (np.arange(len(columns))[::-1] / half_life))


def _best_half_life(columns: Columns) -> int:
    """The half-life whose top ten most often held the last events of training."""
    first = max(len(columns) - TRIAL_EVENTS, len(columns) // 2)

    def hits(half_life: int) -> int:
        counts, found = np.zeros(columns.max() + 1), 0
        _count(counts, columns[:first], half_life)
        for start in range(first, len(columns), TRIAL_STEP):
            coming = columns[start : start + TRIAL_STEP]
            found += int((coming[:, None] == largest(counts, 10)).sum())
            _count(counts, coming, half_life)
        return found

    return max(HALF_LIVES, key=hits)


def _rules(events: pl.DataFrame, items: int) -> sparse.csr_array:
    """Weights [earlier item, later item] over the training events."""
    rules = sparse.csr_array((items, items))
    for distance in range(1, REACH + 1):
        paired = events.with_columns(earlier=pl.col("column").shift(distance).over(PERSON))
        pairs = paired.filter("liked").select("earlier", "column").drop_nulls().to_numpy()
        rules += sparse.csr_array((np.full(len(pairs), 1 / distance), tuple(pairs.T)), rules.shape)
    return rules
