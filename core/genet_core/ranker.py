"""The ranker: for each kind of list, a fixed linear rule plus a small learnt correction."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from genet_core.arrays import Floats, Ints, kernel

HIDDEN = 32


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


@kernel
def scored(
    ranker: Ranker, features: Floats, new: Ints, starts: Ints, heads: Ints, profile: Floats
) -> Floats:
    """Score each person's rows by their head, and by the profile head with the share `profile`."""
    scores = np.zeros(len(features), np.float32)
    for person, head in enumerate(heads):
        start, end = starts[person], starts[person + 1]
        rows, out, share = features[start:end], scores[start:end], profile[person]
        scale = np.full(end - start, 1 - share, np.float32)
        if head <= Head.RECOMMEND.value and new[start:end].any():
            _add(ranker, head + Head.NEXT_NEW.value, rows, scale * new[start:end], out)
            scale -= scale * new[start:end]
        _add(ranker, head, rows, scale, out)
        if share > 0:
            _add(ranker, Head.PROFILE.value, rows, np.full(end - start, share, np.float32), out)
    return scores


@kernel
def _add(ranker: Ranker, head: int, rows: Floats, scale: Floats, scores: Floats) -> None:
    linear, first, bias = ranker.linear[head], ranker.first[head], ranker.bias[head]
    second, hidden = ranker.second[head], np.empty(HIDDEN, np.float32)
    for row in range(len(rows)):
        if scale[row] == 0:
            continue
        score = ranker.offset[head]
        for unit in range(HIDDEN):
            hidden[unit] = bias[unit]
        for column in range(len(linear)):
            value = rows[row, column]
            if value != 0:
                score += value * linear[column]
                for unit in range(HIDDEN):
                    hidden[unit] += value * first[column, unit]
        for unit in range(HIDDEN):
            score += max(hidden[unit], np.float32(0)) * second[unit]
        scores[row] += scale[row] * score
