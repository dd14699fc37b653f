"""Trading score for variety, by maximal marginal relevance."""

import numpy as np

from genet_core.compiled.arrays import Floats, Ints, best, dot, unit_rows
from genet_core.compiled.decorators import kernel

# A varied list draws on the best k candidates and this many more for each, within these limits.
SPARE_FOR_EACH, FEWEST_SPARE, MOST_SPARE = 4, 40, 400
_PAST_ONE = 1.05  # keeps the penalty finite at diversity 1
_LEAST_RANGE = 1e-6  # so that likeness still counts where all scores are equal


def pool_for(scores: Floats, k: int) -> Ints:
    return best(scores, k + min(max(SPARE_FOR_EACH * k, FEWEST_SPARE), MOST_SPARE))


def diversify(scores: Floats, vectors: Floats, k: int, diversity: float) -> tuple[Ints, Floats]:
    """Pick k places of a pool in turn; each loses score for its likeness to an earlier pick.

    At diversity 0.5, a twin of an earlier pick falls by about the pool's range of scores; at 1,
    little but likeness counts. Returns the places and their lowered scores, which never rise.
    """
    penalty = diversity / (_PAST_ONE - diversity) * max(float(np.ptp(scores)), _LEAST_RANGE)
    return _pick(scores, unit_rows(vectors), min(k, len(scores)), penalty)


@kernel
def _pick(scores: Floats, vectors: Floats, count: int, penalty: float) -> tuple[Ints, Floats]:
    places, lowered = np.empty(count, np.int64), np.empty(count)
    likeness, left = np.zeros(len(scores)), np.ones(len(scores), np.bool_)
    for rank in range(count):
        chosen, highest = -1, 0.0
        for place in range(len(scores)):
            if left[place]:
                if rank:
                    like = dot(vectors[place], vectors[places[rank - 1]])
                    likeness[place] = max(likeness[place], like)
                adjusted = scores[place] - penalty * likeness[place]
                if chosen < 0 or adjusted > highest:
                    chosen, highest = place, adjusted
        places[rank], lowered[rank], left[chosen] = chosen, highest, False
    return places, lowered
