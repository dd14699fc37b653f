"""Trading score for variety, by maximal marginal relevance."""

import numpy as np

from genet_core.arrays import Floats, Ints, best, unit_rows

SPARE = 40, 400  # fewest and most candidates beyond the best k that a varied list draws on


def pool_for(scores: Floats, k: int) -> Ints:
    return best(scores, k + int(np.clip(4 * k, *SPARE)))


def diversify(scores: Floats, vectors: Floats, k: int, diversity: float) -> tuple[Ints, Floats]:
    """Pick k places of a pool in turn; each loses score for its likeness to an earlier pick.

    At diversity 0.5, a twin of an earlier pick falls by about the pool's range of scores; at 1,
    little but likeness counts. Returns the places and their lowered scores, which never rise.
    """
    vectors, left = unit_rows(vectors), scores.astype(np.float64)
    penalty = diversity / (1.05 - diversity) * max(float(np.ptp(scores)), 1e-6)
    likeness = np.zeros(len(scores))
    places, lowered = np.empty(min(k, len(scores)), np.int64), np.empty(min(k, len(scores)))
    for rank in range(len(places)):
        adjusted = left - penalty * likeness
        place = places[rank] = adjusted.argmax()
        lowered[rank], left[place] = adjusted[place], -np.inf
        np.maximum(likeness, vectors @ vectors[place], out=likeness)
    return places, lowered
