"""The weights of the GRU and of the ranker."""

from enum import IntEnum
from typing import NamedTuple

from genet_core.compiled.arrays import Floats

HIDDEN = 32


class Gru(NamedTuple):
    """Weights in torch's gate order (reset, update, new), as [dim, 3 dim] and [3 dim].

    The user vector is state + residual * last item + blend * long-term vector.
    """

    input_weights: Floats
    input_bias: Floats
    state_weights: Floats
    state_bias: Floats
    residual: Floats
    blend: Floats


class Head(IntEnum):
    """The kinds of list. New items, of which nobody has an event, have heads of their own."""

    NEXT = 0
    RECOMMEND = 1
    PROFILE = 2
    SIMILAR = 3
    POPULAR = 4
    NEXT_NEW = 5
    RECOMMEND_NEW = 6


class Ranker(NamedTuple):
    """One row a `Head`: score = x . linear + relu(x @ first + bias) . second + offset."""

    linear: Floats  # [heads, FEATURES]
    first: Floats  # [heads, FEATURES, HIDDEN]
    bias: Floats  # [heads, HIDDEN]
    second: Floats  # [heads, HIDDEN]
    offset: Floats  # [heads]
