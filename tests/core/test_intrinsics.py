import gc
import weakref

import numba
import numpy as np

from genet_core.compiled.arrays import ragged, row_of
from genet_core.compiled.intrinsics import borrowed, prefetch


@numba.njit
def sums(source):
    source = borrowed(source)
    for row in range(len(source.starts) - 1):
        prefetch(row_of(source, row))
    return [row_of(source, row).sum() for row in range(len(source.starts) - 1)]


def test_hints_change_no_result_and_keep_no_array_alive():
    source = ragged([[1, 2], [], range(1000)])
    assert sums(source) == [3, 0, np.arange(1000).sum()]
    assert source.values[:2].tolist() == [1, 2]
    values = weakref.ref(source.values)
    del source
    gc.collect()
    assert values() is None
