import numpy as np
import pytest

from genet_core.catalogue.pool import ItemPool
from genet_core.model.item_table import STATS, ItemTable, Stat

DIM = 12


def random_table(random):
    trained, added = (random.random((n, 2 * DIM + STATS), np.float32) for n in (30, 10))
    return ItemTable(trained, np.zeros((30, 1), np.int32), added, np.zeros((10, 1), np.int32))


@pytest.mark.parametrize("size", [0, 1, 4, 7, 40])
def test_a_pool_finds_the_nearest_on_the_shelf_that_it_is_given(size):
    random = np.random.default_rng(size)
    pool = ItemPool(random.permutation(40)[:size].astype(np.int32))
    queries, wanted = -random.random((3, DIM), np.float32), np.array([5, 0, 50])
    for item_table in (random_table(random), random_table(random)):
        records = np.vstack([item_table.records, item_table.added_records])[pool.rows]
        spaces = records[:, :DIM], records[:, DIM:-STATS] * records[:, [Stat.TASTE_NORM]]
        for space, vectors in enumerate(spaces):
            found = pool.nearest(item_table, space, queries, wanted)
            for query, count, row in zip(queries, wanted, found, strict=True):
                expected = pool.rows[np.argsort(-vectors @ query)][:count]
                assert row[row >= 0].tolist() == expected.tolist()
