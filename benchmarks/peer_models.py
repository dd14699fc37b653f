"""Other people's recommenders, as scorers on one of GENET's splits."""

import json
from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import linalg, sparse

from benchmarks import environments
from benchmarks.processes import run
from genet_core.query import Query
from genet_training.data.dataset import kinds
from genet_training.evaluation.baselines import Scorer, Scores
from genet_training.evaluation.questions import PERSON, Split

MOST_EASE_ITEMS = 30_000  # It inverts an items x items matrix.


class Fitted(NamedTuple):
    scorer: Scorer
    seconds: float
    peak: int


class Task:
    """A split with its ids as numbers, and the queries that the scorers will be asked."""

    def __init__(self, split: Split, queries: Sequence[Query]) -> None:
        self.split, self._queries = split, queries
        self._columns = split.columns
        self._people = split.train.events.group_by(PERSON, maintain_order=True).agg("item_id")
        self._trained = [self._numbered(items) for items in self._people["item_id"].to_list()]
        self._ease_weights = lru_cache(maxsize=1)(self._solve_ease)

    def external(self, python: Path, peer: str, settings: Mapping[str, Any]) -> Fitted:
        """Fit a peer of external/fit.py in the peers' environment."""
        with TemporaryDirectory() as scratch:
            task, out = Path(scratch, "task.json"), Path(scratch, "vectors.npz")
            task.write_text(self._json)
            script = environments.SCRIPTS / "fit.py"
            cost = run(
                ["env", "-C", scratch, python, script, peer, json.dumps(settings), task, out]
            )
            with np.load(out) as saved:
                questions, items, seconds = saved["questions"], saved["items"], saved["seconds"]
        vectors = dict(zip(map(_key, self._queries), questions, strict=True))
        return Fitted(
            lambda queries: np.stack([vectors[_key(query)] for query in queries]) @ items.T,
            float(seconds),
            cost.peak,
        )

    def ease(self, regularization: float, decay: float) -> Scorer:
        """Steck's EASE (2019). An item of the history weighs `decay` times the one after it."""
        weights = self._ease_weights(regularization)

        def scores(queries: Sequence[Query]) -> Scores:
            histories = [self._numbered(self.split.history(query)) for query in queries]
            product: Scores = self._matrix(histories, decay) @ weights
            return product

        return scores

    def _solve_ease(self, regularization: float) -> NDArray[np.float32]:
        had = self._matrix(self._trained, decay=1)
        gram = (had.T @ had).toarray()
        gram[np.diag_indices_from(gram)] += regularization
        weights: NDArray[np.float32] = linalg.inv(gram, overwrite_a=True, check_finite=False)
        weights /= -np.diag(weights)
        np.fill_diagonal(weights, 0)
        return np.ascontiguousarray(weights)

    def _matrix(self, histories: Sequence[Sequence[int]], decay: float) -> sparse.csr_array:
        """[histories, items]: each item weighs by the age of its latest event."""
        matrix = sparse.lil_array((len(histories), len(self._columns)), dtype=np.float32)
        for row, history in enumerate(histories):
            items, ages = np.unique(np.array(history[::-1], np.int64), return_index=True)
            matrix[row, items] = decay**ages
        return matrix.tocsr()

    @cached_property
    def _json(self) -> str:
        people = {person: row for row, person in enumerate(self._people.select(PERSON).rows())}
        return json.dumps(
            {
                "items": len(self._columns),
                "trained": self._trained,
                "asked": [self._numbered(self.split.history(query)) for query in self._queries],
                "askers": [people.get((query.user_id, False)) for query in self._queries],
                "labels": self._labels(),
            }
        )

    def _labels(self) -> list[list[int]]:
        """Each item's categories, of every attribute, as numbers."""
        items, numbers = self.split.train.items, dict[tuple[str, str], int]()
        labels: list[list[int]] = [[] for _ in self._columns]
        for name in (name for name, kind in kinds(items).items() if kind == "category"):
            for item, label in items.select("item_id", pl.col(name)).drop_nulls().iter_rows():
                numbered = (numbers.setdefault((name, one), len(numbers)) for one in label)
                labels[self._columns[item]] += numbered
        return labels

    def _numbered(self, items: Sequence[str]) -> list[int]:
        return [self._columns[item] for item in items if item in self._columns]


def _key(query: Query) -> tuple[object, ...]:
    return query.user_id, *query.events
