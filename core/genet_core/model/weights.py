"""The weights of the GRU and of the ranker."""

from enum import IntEnum
from typing import NamedTuple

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


NEW_ITEM_HEADS = {Head.NEXT: Head.NEXT_NEW, Head.RECOMMEND: Head.RECOMMEND_NEW}
"""In these lists, another head scores the items of which the model learnt no event."""


class Ranker(NamedTuple):
    """One row for each `Head`: score = x . linear + relu(x @ first + bias) . second + offset."""

    linear: Floats  # [heads, features]
    first: Floats  # [heads, features, hidden units]
    bias: Floats  # [heads, hidden units]
    second: Floats  # [heads, hidden units]
    offset: Floats  # [heads]
