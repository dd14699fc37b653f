"""Nearest-neighbour search with FAISS: one index for each of a model's item spaces.

Each index is chosen from the catalogue's size and from its recall on the model's own queries.
`python -m genet_service.runtime.index FOLDER` builds them, so that a trainer need not import faiss.
"""

import sys
from collections.abc import Iterator, Mapping
from functools import cache, partial
from itertools import product
from math import ceil, sqrt
from pathlib import Path
from typing import Any

import faiss
import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from genet_core.errors import GenetError, ModelError
from genet_core.model.item_table import SPACES
from genet_core.model.model import Model
from genet_core.registry.record import Record
from genet_core.retrieval.search import Search, exact_searches
from genet_core.retrieval.user_vectors import sample_queries
from genet_core.serialisation.folder import load_model

Vectors = NDArray[np.float32]

PLANS = "index.json"
EXACT_UP_TO = 4_000
SAMPLE_QUERIES = 500
CHECKED_DEPTH = 100
TIE = 1e-5  # Scores within this share of the best one count as equal.
RECALL_NEEDED = {10: 0.99, CHECKED_DEPTH: 0.97}
# What is tried: the shares of the cells to visit, and the multiples of the depth to rescore.
SHARES_VISITED = (0.01, 0.015, 0.02, 0.03, 0.045, 0.07, 0.1, 0.14, 0.2, 0.3, 0.4)
RESCORED = (1.25, 1.5, 2, 3, 5, 10)
RESCORING_COST = 4_000  # Rescoring 100 items takes as long as scanning this many codes.
CELL_COST = 2.3  # Scanning a code in a cell takes this much longer than in one flat list.


class Plan(BaseModel, frozen=True):
    """How one space is searched, and the share of the exact top 10 and top 100 that it finds.

    An approximate index visits `probes` of its cells, and scores `rescored` times as many items
    as were asked for again with their exact vectors.
    """

    factory: str
    probes: int = 0
    rescored: float = 0
    recall: dict[int, float] = {}

    def __str__(self) -> str:
        found = [f"{share:.1%} of the exact top {k}" for k, share in self.recall.items()]
        return f"{self.factory}, finding {' and '.join(found)}" if found else "exact"


class Plans(Record, frozen=True):
    spaces: dict[str, Plan]


class Index:
    """A `Search`: queries [batch, dim] to item rows [batch, depth], best first, padded by -1."""

    def __init__(self, index: Any, plan: Plan) -> None:
        self.faiss = index
        self.plan = plan
        self._cells = faiss.extract_index_ivf(index) if plan.probes else None
        if plan.rescored:
            index.k_factor = plan.rescored

    def __call__(self, queries: Vectors, depth: int) -> NDArray[np.int64]:
        faiss.omp_set_num_threads(1)  # Holds for the calling thread only.
        if self._cells is not None:
            self._cells.nprobe = self._probes(depth)
        rows: NDArray[np.int64] = self.faiss.search(queries, depth)[1]
        return rows

    def _probes(self, depth: int) -> int:
        """A deeper search visits more cells: at least enough to hold its results four times."""
        if depth <= CHECKED_DEPTH:
            return self.plan.probes
        enough = 4 * depth / sqrt(self.faiss.ntotal)
        return ceil(max(self.plan.probes * sqrt(depth / CHECKED_DEPTH), enough))


def open_searches(folder: Path, model: Model) -> Mapping[str, Search]:
    """The indexes of a version, memory-mapped so that workers share them.

    A space that came after the version was trained has no index, and is searched exactly.
    """
    plans = Plans.parse((folder / PLANS).read_bytes(), PLANS).spaces
    searches = exact_searches(model)
    for space in searches.keys() & plans.keys():
        try:
            index = faiss.read_index(str(folder / f"{space}.faiss"), faiss.IO_FLAG_MMAP_IFC)
        except RuntimeError as error:
            raise ModelError(f"cannot read {folder / space}.faiss: {error}") from error
        if (index.ntotal, index.d) != model.vectors(space).shape:
            raise ModelError(f"{folder / space}.faiss was built for another model")
        searches[space] = Index(index, plans[space])
    return searches


def write_indexes(folder: Path) -> dict[str, Plan]:
    """Add the indexes to a saved model, and check that they open."""
    model, plans = load_model(folder), {}
    for space in SPACES:
        index = build(model.vectors(space), sample_queries(model, space, SAMPLE_QUERIES))
        (folder / f"{space}.faiss").write_bytes(faiss.serialize_index(index.faiss).data)
        plans[space] = index.plan
    (folder / PLANS).write_bytes(Plans(spaces=plans).encode())
    open_searches(folder, model)
    return plans


def build(vectors: Vectors, queries: Vectors) -> Index:
    """The cheapest index over vectors [items, dim] with enough recall; else an exact one."""
    vectors = np.ascontiguousarray(vectors)
    exact = Index(_filled("Flat", vectors), Plan(factory="Flat"))
    if len(vectors) <= EXACT_UP_TO or not len(queries):
        return exact
    best = exact.faiss.search(queries, CHECKED_DEPTH)[0]
    for index in _ladder(vectors):
        found = _recall(index, vectors, queries, best)
        if all(found[depth] >= needed for depth, needed in RECALL_NEEDED.items()):
            return Index(index.faiss, index.plan.model_copy(update={"recall": found}))
    return exact


def _ladder(vectors: Vectors) -> Iterator[Index]:
    """Approximate indexes of 4 bits a dimension, from the cheapest search to the dearest."""
    items, dim = vectors.shape
    cells, codes = round(items**0.5), f"PQ{dim}x4fs,RFlat"
    scans = [(codes, 0, float(items))] + [
        (f"IVF{cells},{codes}", ceil(share * cells), CELL_COST * share * items)
        for share in SHARES_VISITED
    ]
    filled = cache(partial(_filled, vectors=vectors))
    for (factory, probes, _), rescored in sorted(
        product(scans, RESCORED), key=lambda effort: effort[0][2] + effort[1] * RESCORING_COST
    ):
        yield Index(filled(factory), Plan(factory=factory, probes=probes, rescored=rescored))


def _filled(factory: str, vectors: Vectors) -> Any:
    index = faiss.index_factory(vectors.shape[1], factory, faiss.METRIC_INNER_PRODUCT)
    index.train(vectors)
    index.add(vectors)
    return index


def _recall(index: Index, vectors: Vectors, queries: Vectors, best: Vectors) -> dict[int, float]:
    """At each depth, the share of results that score as well as the last of exact search."""
    rows = index(queries, CHECKED_DEPTH)
    scores = np.where(rows >= 0, np.einsum("qkd,qd->qk", vectors[rows], queries), -np.inf)
    floors = best - TIE * np.abs(best[:, :1])
    return {k: float(np.mean(scores[:, :k] >= floors[:, k - 1 : k])) for k in RECALL_NEEDED}


if __name__ == "__main__":
    try:
        for name, chosen in write_indexes(Path(sys.argv[1])).items():
            print(f"Index of the {name} space: {chosen}.")
    except (GenetError, OSError) as error:
        sys.exit(str(error))
