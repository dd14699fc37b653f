"""Simple recommenders that a model has to beat."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse

from genet_core.inputs.attributes import COORDINATE_LIMITS
from genet_core.query import Listing, Query
from genet_training.data.dataset import kinds
from genet_training.evaluation.questions import PERSON, Split
from genet_training.evaluation.scoring import ListMaker

Scores = NDArray[np.float64]
Scorer = Callable[[Sequence[Query]], Scores]

DECAY = {"next": 0.8, "recommend": 0.97}
RECENT = 200
NEIGHBOURS = 100
ITEMS_AT_ONCE = 512
TIE_WEIGHT = 1e-9  # of popularity, which then only orders the items that score nothing else
CELL_DEGREES = (0.002, 0.02, 0.2)


def baselines(split: Split) -> dict[str, ListMaker]:
    """The baselines that this split's questions give something to work on."""
    past = Past(split)
    asked = [one for questions in split.questions.values() for one in questions]
    makers = {"popularity": ranking(split, past.popularity)}
    if len(split.new_items):
        makers["similar attributes"] = ranking(split, past.similar_attributes)
    elif any(question.history for question in asked):
        makers["own history"] = ranking(split, past.own_history, repeats=True)
        makers["item neighbours"] = ranking(split, past.item_neighbours)
    if any(question.query.friends for question in asked):
        makers["friends' items"] = ranking(split, past.friends_items)
    return makers


def ranking(split: Split, scorer: Scorer, repeats: bool | None = None) -> ListMaker:
    """A list-maker from scores [queries, items], in the order of `split.catalogue`.

    Unless `repeats` says otherwise, seen items are left out where people seldom repeat. It hears
    of nobody else's events, so an item that no table names is listed only for those who had it.
    """
    listable = split.listable(0)
    return lambda queries: [
        top(split, query, scores, listable, repeats)
        for query, scores in zip(queries, scorer(queries), strict=True)
    ]


def top(
    split: Split, query: Query, scores: Scores, listable: int, repeats: bool | None = None
) -> Listing:
    """The best among the catalogue's first `listable` items and, with repeats, the person's own."""
    eligible = np.zeros(len(scores), np.bool_)
    eligible[:listable] = True
    own = _known(split.history(query), split.columns)
    eligible[own] = split.repeats if repeats is None else repeats
    best = np.flatnonzero(eligible)
    if query.candidates is not None:
        best = best[np.isin(best, _known(query.candidates, split.columns))]
    best = best[largest(scores[best], query.k)]
    return Listing([split.catalogue[column] for column in best], scores[best].tolist(), "history")


class Past:
    """Scorers over the training data. Those about a person fall back on popularity."""

    def __init__(self, split: Split) -> None:
        self._split = split
        self._columns = split.columns
        self._column = pl.col("item_id").replace_strict(self._columns, return_dtype=pl.Int64)
        popularity, self._shares = split.corpus.log.popularity, np.zeros(len(self._columns))
        self._shares[_known(split.corpus.item_ids, self._columns)] = popularity / popularity.sum()

    def popularity(self, queries: Sequence[Query]) -> Scores:
        return np.broadcast_to(self._shares, (len(queries), len(self._shares)))

    def own_history(self, queries: Sequence[Query]) -> Scores:
        """What this person has had, often and lately."""
        return self._filled(self._recent(queries))

    def item_neighbours(self, queries: Sequence[Query]) -> Scores:
        """Items had by the same people as this person's recent ones (cosine item-kNN)."""
        return self._filled(self._recent(queries) @ self._neighbours)

    def similar_attributes(self, queries: Sequence[Query]) -> Scores:
        """Items that share categories, words or a map cell with this person's recent ones."""
        return self._filled(self._recent(queries) @ self._features @ self._features.T)

    def friends_items(self, queries: Sequence[Query]) -> Scores:
        """How many of this person's friends have had each item."""
        scores = np.zeros((len(queries), len(self._columns)))
        for row, query in enumerate(queries):
            for friend in query.friends or ():
                scores[row, _known(self._split.histories.get(friend, ()), self._columns)] += 1
        return scores + self._shares

    def _filled(self, scores: sparse.csr_array) -> Scores:
        filled: Scores = scores.toarray() + TIE_WEIGHT * self._shares
        return filled

    def _recent(self, queries: Sequence[Query]) -> sparse.csr_array:
        """Histories [queries, items], each event weighing less than the one after it."""
        rows, columns, weights = [], [], []
        for row, query in enumerate(queries):
            recent = _known(self._split.history(query)[-RECENT:], self._columns)
            rows += [row] * len(recent)
            columns += recent[::-1]
            weights += [DECAY[query.route] ** age for age in range(len(recent))]
        return sparse.csr_array((weights, (rows, columns)), (len(queries), len(self._columns)))

    @cached_property
    def _neighbours(self) -> sparse.csr_array:
        events = self._split.train.events.group_by(PERSON).tail(RECENT)
        people = _unit_rows(self._incidence(events.select("item_id", key=pl.struct(PERSON))))
        by_person = people.T.tocsr()
        blocks = (
            people[start : start + ITEMS_AT_ONCE] @ by_person
            for start in range(0, people.shape[0], ITEMS_AT_ONCE)
        )
        return sparse.vstack([_pruned(block) for block in blocks], format="csr")

    @cached_property
    def _features(self) -> sparse.csr_array:
        items = pl.concat([self._split.train.items, self._split.new_items])
        tokens = [items.select("item_id", key=labels).explode("key") for labels in _labels(items)]
        features = self._incidence(pl.concat(tokens).drop_nulls())
        return _unit_rows(features @ sparse.diags_array(np.log(len(items) / features.sum(axis=0))))

    def _incidence(self, pairs: pl.DataFrame) -> sparse.csr_array:
        """Ones [items, keys] from a table of `item_id` and `key`."""
        cells = pairs.select(self._column, pl.col("key").rank("dense") - 1).unique()
        shape = (len(self._columns), cells["key"].n_unique())
        return sparse.csr_array((np.ones(len(cells)), tuple(cells.to_numpy().T)), shape)


def _labels(items: pl.DataFrame) -> list[pl.Expr]:
    """Lists of labels for each item: its id, and what its attributes say."""
    lists = {"item_id": pl.concat_list("item_id")}
    for name, kind in kinds(items).items():
        if kind == "category":
            lists[name] = pl.col(name)
        elif kind == "text":
            lists[name] = pl.col(name).str.to_lowercase().str.extract_all(r"\w+")
    if set(COORDINATE_LIMITS) <= set(items.columns):
        lists["lat"] = pl.concat_list(
            pl.format("{},{},{}", size, pl.col("lat") // size, pl.col("lon") // size)
            for size in CELL_DEGREES
        )
    return [labels.list.eval(f"{name}=" + pl.element()) for name, labels in lists.items()]


def _known(items: Iterable[str], columns: dict[str, int]) -> list[int]:
    return [columns[item] for item in items if item in columns]


def largest(values: Scores, k: int) -> NDArray[np.intp]:
    """The positions of the k largest values, largest first."""
    chosen = np.argpartition(-values, k)[:k] if len(values) > k else np.arange(len(values))
    return chosen[np.argsort(-values[chosen], kind="stable")]


def _unit_rows(matrix: sparse.csr_array) -> sparse.csr_array:
    lengths = np.sqrt(matrix.power(2).sum(axis=1))
    return sparse.diags_array(1 / np.maximum(lengths, 1e-12)) @ matrix


def _pruned(matrix: sparse.csr_array) -> sparse.csr_array:
    """Keep only the largest entries of each row: an item itself and its nearest neighbours."""
    for row in np.split(matrix.data, matrix.indptr[1:-1]):
        if len(row) > NEIGHBOURS + 1:
            row[np.argpartition(-row, NEIGHBOURS + 1)[NEIGHBOURS + 1 :]] = 0
    matrix.eliminate_zeros()
    return matrix
