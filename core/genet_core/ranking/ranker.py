"""The ranker: for each kind of list, a fixed linear rule plus a small learnt correction."""

import numpy as np

from genet_core.compiled.arrays import Floats, Ints, Ragged, best, offsets
from genet_core.compiled.decorators import inner, kernel
from genet_core.model.weights import NEW_ITEM_HEADS, Head, Ranker
from genet_core.ranking.features.rows import FEATURES, TRIED

TIE_BREAK = 1e-4  # keeps lowered scores apart
_SURGE = FEATURES.index("surge")
_APPROVAL = FEATURES.index("approval")
# An item's approval is below this only if most of its people, and several, were against it.
REJECTED_BELOW, REJECTION_PENALTY = -1.0, 5.0
_HEAD_FOR_NEW = np.array([NEW_ITEM_HEADS.get(head, head) for head in Head], np.int64)


@kernel
def ranked(
    ranker: Ranker,
    candidates: Ragged,
    features: Floats,
    new: Ints,
    heads: Ints,
    profile: Floats,
    k: Ints,
    spacing: int,
) -> tuple[Floats, Ragged]:
    """Each candidate's score, and where each person's k best stand among all the candidates."""
    starts = candidates.starts
    scores, limited = scored(ranker, features, new, starts, heads, profile)
    bounds, places = np.zeros(len(starts), np.int64), np.empty(len(scores), np.int32)
    for person in range(len(k)):
        start, end = starts[person], starts[person + 1]
        _sink_rejected(scores[start:end], features[start:end])
        _space_out(scores[start:end], limited[start:end], spacing)
        _lift_surges(scores[start:end], features[start:end], ranker.surge[heads[person]])
        chosen = best(scores[start:end], k[person])
        bounds[person + 1] = bounds[person] + len(chosen)
        for rank, place in enumerate(chosen):
            places[bounds[person] + rank] = start + place
    return scores, Ragged(bounds, places[: bounds[-1]])


@kernel
def scored(
    ranker: Ranker, features: Floats, new: Ints, starts: Ints, heads: Ints, profile: Floats
) -> tuple[Floats, Ints]:
    """Score each person's rows by their head, and by the profile head with the share `profile`.

    Also gives which are limited as new items. One that people have tried is not, once it scores
    as well by the ordinary head.
    """
    scores, limited = np.zeros(len(features), np.float32), (new > 0).astype(np.uint8)
    for person, head in enumerate(heads):
        start, end = starts[person], starts[person + 1]
        rows, share = features[start:end], profile[person]
        own = _apply(ranker, head, rows)
        fresh = np.flatnonzero(new[start:end])
        if len(fresh):
            for i, score in enumerate(_apply(ranker, _HEAD_FOR_NEW[head], rows[fresh])):
                if new[start + fresh[i]] == TRIED and own[fresh[i]] > score - TIE_BREAK:
                    limited[start + fresh[i]] = 0
                else:
                    own[fresh[i]] = score
        blended = _apply(ranker, Head.PROFILE.value, rows) if share > 0 else own
        for row in range(len(rows)):
            scores[start + row] = own[row] + share * (blended[row] - own[row])
    return scores, limited


@inner
def _sink_rejected(scores: Floats, rows: Floats) -> None:
    """Lower scores in place. Such items are too rare among its examples for a ranker to learn."""
    for place in range(len(scores)):
        scores[place] -= REJECTION_PENALTY * max(REJECTED_BELOW - rows[place, _APPROVAL], 0)


@inner
def _lift_surges(scores: Floats, rows: Floats, trust: float) -> None:
    """Raise scores in place, to the share of the list's odds that a surge shows an item to have.

    No weight that was learnt can undo this, so it holds for a surge that training never showed.
    """
    whole, known = 0.0, False
    for place in range(len(scores) if trust else 0):
        if rows[place, _SURGE] > 0:
            if not known:
                whole, known = scores.max() + np.log(np.exp(scores - scores.max()).sum()), True
            scores[place] = max(scores[place], whole + np.log(trust * rows[place, _SURGE]))


@inner
def _space_out(scores: Floats, new: Ints, spacing: int) -> None:
    """Lower scores in place, so that each further new item stands behind `spacing` more old ones.

    Their offset is fair on average, but where little is known of a person, old items score low
    and untried ones would take the whole list. The order among new items is kept.
    """
    fresh = np.flatnonzero(new)
    if not spacing or not 1 < len(fresh) < len(scores):
        return
    old = scores[new == 0]
    old = old[best(old, spacing * len(fresh))]
    for rank, place in enumerate(fresh[best(scores[fresh], len(fresh))][1:]):
        ceiling = old[min(spacing * (rank + 1), len(old)) - 1] - TIE_BREAK * (rank + 1)
        scores[place] = min(scores[place], ceiling)


def scored_for_one(
    ranker: Ranker, features: Floats, new: Ints, head: int, profile: float = 0
) -> Floats:
    heads, shares = np.array([head], np.int64), np.array([profile], np.float32)
    return scored(ranker, features, new, offsets([len(features)]), heads, shares)[0]


@inner
def _apply(ranker: Ranker, head: int, given: Floats) -> Floats:
    linear, bias, second = ranker.linear[head], ranker.bias[head], ranker.second[head]
    lowest, highest = ranker.bounds[head, 0], ranker.bounds[head, 1]
    rows, scores = np.empty(given.shape, np.float32), np.empty(len(given), np.float32)
    for row in range(len(rows)):
        score = ranker.offset[head]
        for column in range(len(linear)):
            value = min(max(given[row, column], lowest[column]), highest[column])
            rows[row, column] = value
            score += value * linear[column]
        scores[row] = score
    hidden = rows @ ranker.first[head]
    for row in range(len(rows)):
        score = scores[row]
        for unit in range(len(bias)):
            score += max(hidden[row, unit] + bias[unit], np.float32(0)) * second[unit]
        scores[row] = score
    return scores
