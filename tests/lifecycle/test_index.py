import shutil

import numpy as np
import pytest

from genet_core.errors import ModelError
from genet_core.model.item_table import SPACES
from genet_core.retrieval.user_vectors import sample_queries
from genet_core.serialisation.folder import load_model
from genet_service.runtime.index import EXACT_UP_TO, build, open_searches, write_indexes


def clustered(count, spread=0.6, dim=32, seed=0):
    """Vectors of uneven length around shared centres, as trained ones are."""
    centres = np.random.default_rng(0).normal(size=(200, dim))
    random = np.random.default_rng(seed)
    vectors = centres[random.integers(200, size=count)] + spread * random.normal(size=(count, dim))
    return (vectors * random.lognormal(0, 0.1, (count, 1))).astype(np.float32)


def overlap(index, vectors, queries, depth):
    exact = np.argsort(-(queries @ vectors.T))[:, :depth]
    found = index(queries, max(depth, 100))[:, :depth]
    return np.mean([len(np.intersect1d(a, b)) / depth for a, b in zip(exact, found, strict=True)])


@pytest.mark.parametrize(
    ("items", "spread", "kind"),
    [(EXACT_UP_TO, 0.6, "Flat"), (6000, 3, "PQ"), (6000, 0.3, "IVF"), (20_000, 0.6, "IVF")],
)
def test_the_chosen_index_finds_what_exact_search_does_for_other_queries(items, spread, kind):
    vectors, unseen = clustered(items, spread, seed=1), clustered(100, spread, seed=2)
    index = build(vectors, clustered(300, spread, seed=3))
    assert index.plan.factory.startswith(kind)
    assert overlap(index, vectors, unseen, 10) > 0.98
    assert overlap(index, vectors, unseen, 100) > 0.95
    assert overlap(index, vectors, unseen, 2000) > 0.9
    alone = np.vstack([index(query[None], 100) for query in unseen[:32]])
    assert np.array_equal(alone[:, :10], index(unseen[:32], 100)[:, :10])


def test_vectors_that_codes_cannot_tell_apart_are_searched_exactly():
    vectors = clustered(EXACT_UP_TO + 1)
    vectors[:3000] = 20 + 0.01 * np.random.default_rng(0).normal(size=(3000, 32))
    queries = np.abs(clustered(50))
    index = build(vectors, queries)
    assert index.plan.factory == "Flat"


def test_ties_do_not_count_as_misses():
    vectors = np.repeat(clustered(20), 250, axis=0)
    assert build(vectors, clustered(50, seed=1)).plan.recall[10] == 1


def test_saved_indexes_open_pad_and_are_checked(shop_model, tmp_path):
    folder = shutil.copytree(shop_model, tmp_path / "model")
    write_indexes(folder)
    model = load_model(folder)
    for space, search in open_searches(folder, model).items():
        queries, items = sample_queries(model, space, 5), len(model.item_ids)
        rows = search(queries, items + 3)
        assert rows[:, 0].tolist() == (queries @ model.vectors(space).T).argmax(axis=1).tolist()
        assert (rows[:, items:] == -1).all()
    (folder / f"{SPACES[0]}.faiss").write_bytes(b"cut")
    with pytest.raises(ModelError, match=r"cannot read .*\.faiss"):
        open_searches(folder, model)
