"""From a batch of users to candidates with their features.

Serving, evaluation and the ranker's training all run this, so the ranker learns on what it serves.
"""

from collections.abc import Mapping
from typing import NamedTuple

from genet_core.catalogue.filters import Eligible
from genet_core.catalogue.items import Catalogue
from genet_core.catalogue.live_counts import Live
from genet_core.compiled.arrays import Floats, Ints, Mask, Ragged
from genet_core.compiled.decorators import kernel
from genet_core.compiled.intrinsics import borrowed
from genet_core.model.item_table import TASTE_SPACE, Hyperedges, ItemTable
from genet_core.model.model import Counts, Model
from genet_core.model.texts import Texts
from genet_core.model.user_batch import UserBatch
from genet_core.ranking.features.rows import feature_rows
from genet_core.retrieval.candidates import gather
from genet_core.retrieval.quotas import Rules, search_sizes
from genet_core.retrieval.scratch import Scratch, blank_scratch, with_room
from genet_core.retrieval.search import Search, nearest
from genet_core.retrieval.sources import SOURCE_NAMES, Neighbours
from genet_core.retrieval.user_vectors import UserVectors

_SEQUENCE, _TASTE, _NEW = map(SOURCE_NAMES.index, Neighbours._fields)


class Candidates(NamedTuple):
    """Each person's candidates, and for each candidate its features and its standing."""

    items: Ragged
    features: Floats
    new: Ints


class Lists(NamedTuple):
    """A batch of lists, ready for their candidates to be gathered."""

    batch: UserBatch
    vectors: UserVectors
    rules: Rules
    neighbours: Neighbours
    allowed: Mask


class Pipeline:
    """It owns working memory, so it takes one call at a time."""

    def __init__(self, model: Model, catalogue: Catalogue, searches: Mapping[str, Search]) -> None:
        self._model = model
        self._catalogue = catalogue
        self._searches = searches
        self._scratch = blank_scratch(len(model.edges.rarity), len(model.words.rarity))

    def searched(
        self, batch: UserBatch, vectors: UserVectors, rules: Rules, eligible: Eligible
    ) -> Lists:
        """The step that is quickest for many at once, and that reads no live count."""
        searches, sizes = self._searches, search_sizes(batch.histories.starts, rules)
        item_table = self._catalogue.item_table
        neighbours = Neighbours(
            nearest(searches, "sequence", item_table, eligible, vectors.sequence, sizes[_SEQUENCE]),
            nearest(searches, "taste", item_table, eligible, vectors.taste, sizes[_TASTE]),
            eligible.new.nearest(item_table, TASTE_SPACE, vectors.mean, sizes[_NEW]),
        )
        self._scratch = with_room(self._scratch, len(eligible.mask))
        return Lists(batch, vectors, rules, neighbours, eligible.mask)

    def candidates(self, lists: Lists, first: int, end: int) -> Candidates:
        """Those of a range of the lists, under the counts as they are now."""
        model, catalogue = self._model, self._catalogue
        known = catalogue.item_table, model.edges, model.counts, catalogue.counts.live
        return _candidates(*known, catalogue.texts, lists, (first, end), self._scratch)


@kernel
def _candidates(
    item_table: ItemTable,
    edges: Hyperedges,
    counts: Counts,
    live: Live,
    texts: Texts,
    lists: Lists,
    people: tuple[int, int],
    scratch: Scratch,
) -> Candidates:
    item_table, edges, counts, live, texts = borrowed((item_table, edges, counts, live, texts))
    (batch, vectors, rules, neighbours, allowed), scratch = borrowed((lists, scratch))
    items = gather(counts, live, texts, batch, people, rules, neighbours, allowed, scratch)
    features, new = feature_rows(
        item_table, edges, counts, live, texts, batch, people[0], vectors, items, scratch
    )
    return Candidates(items, features, new)
