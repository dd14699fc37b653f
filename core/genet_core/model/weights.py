"""The weights of the GRU and of the ranker."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from genet_core.compiled.arrays import Floats


class Gru(NamedTuple):
    """Weights in torch's gate order (reset, update, new), as [dim, 3 dim] and [3 dim].

    `residual` and `blend` [dim] weigh the last item and the long-term vector in the user vector.
    """

    input_weights: Floats
    input_bias: Floats
    state_weights: Floats
    state_bias: Floats
    residual: Floats
    blend: Floats


class Head(IntEnum):
    """The kinds of list, each with ranker weights and candidate quotas of its own."""

    NEXT = 0
    RECOMMEND = 1
    PROFILE = 2
    SIMILAR = 3
    POPULAR = 4
    NEXT_NEW = 5
    RECOMMEND_NEW = 6
    TRENDING = 7


NEW_ITEM_HEADS = {Head.NEXT: Head.NEXT_NEW, Head.RECOMMEND: Head.RECOMMEND_NEW}
"""In these lists, another head scores the items of which the model learnt no event."""


class Ranker(NamedTuple):
    """One row for each `Head`: score = x . linear + relu(x @ first + bias) . second + offset.

    x is first held within `bounds`, so that no weight is carried far beyond what it was learnt on.
    """

    linear: Floats  # [heads, features]
    first: Floats  # [heads, features, hidden units]
    bias: Floats  # [heads, hidden units]
    second: Floats  # [heads, hidden units]
    offset: Floats  # [heads]
    bounds: Floats  # [heads, 2, features]: the lowest and the highest values
    surge: Floats  # [heads]: an item's odds in a list are at least this times its `surge` feature


def unbounded(heads: int, features: int) -> Floats:
    """`bounds` that no feature reaches."""
    return np.tile(np.array([[-1e6], [1e6]], np.float32), (heads, 1, features))
