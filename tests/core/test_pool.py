import numpy as np
import pytest

from genet_core.catalogue.pool import Pool
from genet_core.model.item_table import STATS, Shelf, Stat

DIM = 12


def random_shelf(random):
    trained, added = (random.random((n, 2 * DIM + STATS), np.float32) for n in (30, 10))
    return Shelf(trained, np.zeros((30, 1), np.int32), added, np.zeros((10, 1), np.int32))


@pytest.mark.parametrize("size", [0, 1, 4, 7, 40])
def test_a_pool_finds_the_nearest_on_the_shelf_that_it_is_given(size):
    random = np.random.default_rng(size)
    pool = Pool(random.permutation(40)[:size].astype(np.int32))
    queries, wanted = -random.random((3, DIM), np.float32), np.array([5, 0, 50])
    for shelf in (random_shelf(random), random_shelf(random)):
        records = np.vstack([shelf.records, shelf.added_records])[pool.rows]
        spaces = records[:, :DIM], records[:, DIM:-STATS] * records[:, [Stat.REACH]]
        for space, vectors in enumerate(spaces):
            found = pool.nearest(shelf, space, queries, wanted)
            for query, count, row in zip(queries, wanted, found, strict=True):
                expected = pool.rows[np.argsort(-vectors @ query)][:count]
                assert row[row >= 0].tolist() == expected.tolist()
