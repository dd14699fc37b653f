"""Which nodes are in which hyperedges. The nodes are people, and then items."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
from scipy import sparse

from genet_core.compiled.arrays import Floats, Ints, Ragged, ragged
from genet_core.inputs.attributes import COORDINATE_LIMITS, ORDERED, Attributes, Kind
from genet_core.inputs.hyperedges import (
    Joiner,
    Scheme,
    Side,
    edge_name,
    on_sphere,
    parts_of,
    rarest,
)
from genet_core.model.texts import Words
from genet_training.data.corpus import Corpus, index
from genet_training.data.dataset import Dataset
from genet_training.data.log import Log
from genet_training.hypergraph import regions
from genet_training.hypergraph.sentiment import review_edges
from genet_training.hypergraph.words import index_words
from genet_training.recipes import RECIPES, Recipe

BANDS = (5, 20)  # A number is cut into this many bands of equal size, at each grain.
WIDEST = 24  # An item keeps this many of its hyperedges, the rarest.
COMMONEST_WORD = 0.5  # A word in a larger share of the rows makes no hyperedge.
FEW_ROWS = 10  # Up to this many rows or values, no word is too common and no value is a serial.


@dataclass(frozen=True)
class Hypergraph:
    """Hyperedges are numbered: of items (rarest first), user attributes, circles, sentiments."""

    names: list[str]
    item_edge_count: int
    item_scheme: Scheme
    user_scheme: Scheme
    item_edges: Ints  # [items, width], padded with -1
    item_points: Floats  # [items, 3]
    user_edges: Ragged  # of attributes
    circle: Ints  # each user's own, or -1
    friends: Ragged
    words: Words
    reviews: Ints  # [memberships, 3]: user, item, hyperedge

    def item_incidence(self) -> Any:
        """Sparse [items, item hyperedges]."""
        items, _ = np.nonzero(self.item_edges >= 0)
        shape = len(self.item_edges), self.item_edge_count
        return _binary(items, self.item_edges[self.item_edges >= 0], shape)

    def incidence(self, people: int, held_out: Log | None = None) -> Any:
        """H: sparse [people + items, hyperedges], without the reviews of held-out events."""
        reviews, social = self.reviews, np.flatnonzero(self.circle >= 0)
        if held_out is not None and len(reviews):
            reviews = reviews[held_out.matrix[reviews[:, 0], reviews[:, 1]] == 0]
        items = self.item_incidence().tocoo()
        memberships = [
            (people + items.row, items.col),
            (self.user_edges.owners(), self.user_edges.values),
            (social, self.circle[social]),
            (self.friends.values, self.circle[self.friends.owners()]),
            (reviews[:, 0], reviews[:, 2]),
        ]
        nodes, edges = map(np.concatenate, zip(*memberships, strict=True))
        return _binary(nodes, edges, (people + len(self.item_edges), len(self.names)))

    def summary(self) -> dict[str, int]:
        """How many hyperedges there are of each kind."""
        return dict(Counter(_kind(name) for name in self.names))


def describe(dataset: Dataset) -> dict[str, int]:
    """The hyperedges that the default recipe would build."""
    return build_hypergraph(index(dataset), RECIPES["default"]).summary()


def build_hypergraph(corpus: Corpus, recipe: Recipe) -> Hypergraph:
    used = recipe.side_information
    items = corpus.item_attributes if used else [{}] * len(corpus.item_ids)
    users = corpus.user_attributes if used else [{}] * len(corpus.user_ids)
    friends = corpus.friends if used else ragged([()] * len(users))
    item_scheme = _scheme("item", items, corpus.item_kinds, recipe)
    user_scheme = _scheme("user", users, corpus.user_kinds, recipe)
    numbers: dict[str, int] = {}
    item_edges = _number(Joiner.of(item_scheme).names(items), numbers)
    item_edge_count = len(numbers)
    user_edges = _number(Joiner.of(user_scheme).names(users), numbers)
    circle = np.full(len(users), -1, np.int32)
    for user in np.flatnonzero(np.diff(friends.starts)):
        circle[user] = numbers[edge_name("user", "circle", "", user)] = len(numbers)
    reviews = [
        (user, item, numbers.setdefault(name, len(numbers)))
        for user, item, name in (review_edges(corpus) if used else ())
    ]
    width = min(max(1, *map(len, item_edges)), WIDEST)
    return Hypergraph(
        names=list(numbers),
        item_edge_count=item_edge_count,
        item_scheme=item_scheme,
        user_scheme=user_scheme,
        item_edges=rarest(ragged(item_edges), width),
        item_points=on_sphere(items),
        user_edges=ragged(user_edges),
        circle=circle,
        friends=friends,
        words=index_words(items),
        reviews=np.array(reviews, np.int32).reshape(-1, 3),
    )


def _scheme(
    side: Side, rows: Sequence[Attributes], kinds: dict[str, Kind], recipe: Recipe
) -> Scheme:
    cuts = {}
    for name, kind in kinds.items():
        values = [row[name] for row in rows if name in row] if kind in ORDERED else []
        if values and name not in COORDINATE_LIMITS:
            cuts[name] = [_cuts(np.array(values), bands) for bands in BANDS]
    points = on_sphere(rows)
    points = points[points.any(axis=1)]
    counts = [recipe.regions] if recipe.regions else [len(points) // n for n in recipe.region_sizes]
    random = np.random.default_rng(recipe.seed)
    centres = [regions.centres(points, n, random).tolist() for n in counts if n > 1 and len(points)]
    return Scheme(side=side, cuts=cuts, centres=centres, folded=True)


def _cuts(values: Floats, bands: int) -> list[float]:
    """Of the halves, since the distance between two huge numbers can overflow."""
    return list(np.unique(2 * np.quantile(values / 2, np.arange(1, bands) / bands)).tolist())


def _number(names: list[list[str]], numbers: dict[str, int]) -> list[list[int]]:
    """Give the useful hyperedges the next numbers, rarest first; returns those of each row.

    A lone member is kept, for newcomers to join, unless the attribute is words or serial numbers.
    """
    sizes = Counter(chain.from_iterable(names))
    values = Counter(parts_of(name)[:2] for name in sizes)
    for name, size in sorted(sizes.items(), key=lambda pair: (pair[1], pair[0])):
        family = parts_of(name)[:2]
        wordy = family[0] == "word"
        lone = size == 1 and (wordy or values[family] > max(len(names) / 2, FEW_ROWS))
        if not lone and not (wordy and size > max(COMMONEST_WORD * len(names), FEW_ROWS)):
            numbers[name] = len(numbers)
    return [[numbers[name] for name in row if name in numbers] for row in names]


def _binary(rows: Ints, columns: Ints, shape: tuple[int, int]) -> Any:
    return sparse.csr_array((np.ones(len(rows), np.float32), (rows, columns)), shape).sign()


def _kind(name: str) -> str:
    family, attribute, _ = parts_of(name)
    plain = {"region": "regions", "circle": "social circles", "sentiment": "review sentiments"}
    unit = {"category": "values", "word": "words", "band": "bands"}
    return plain.get(family) or f"{name[:4]} {attribute} {unit[family]}"
