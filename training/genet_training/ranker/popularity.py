"""Fitting the anonymous list: how much each time scale says about what people will have next.

It is a weighted sum of counts with no negative weight, so a more popular item never ranks lower.
"""

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp

from genet_core.compiled.arrays import Floats
from genet_core.model.weights import Head, Ranker
from genet_core.ranking.features.rows import columns
from genet_training.ranker.examples import Examples

COUNTS = ["count_fast", "count_medium", "count_slow", "count_slowest", "count_reach"]
FEWEST_LISTS = 50
STIFFNESS = 10  # The fixed rule holds as firmly as about this many lists.


def fit(ranker: Ranker, examples: Examples, withheld: list[str]) -> None:
    """Learn the head in place. Each list's first candidate is its answer."""
    chosen = columns(name for name in COUNTS if name not in withheld)
    if len(examples.features) < FEWEST_LISTS or not chosen:
        return
    counts, start = (
        examples.features[..., chosen].astype(float),
        ranker.linear[Head.POPULAR, chosen],
    )

    def loss(weights: Floats) -> tuple[float, Floats]:
        scores = counts @ weights + examples.stands_for
        odds = scores - logsumexp(scores, axis=1, keepdims=True)
        expected, moved = np.einsum("lc,lcf->f", np.exp(odds), counts), weights - start
        slope = expected - counts[:, 0].sum(axis=0) + 2 * STIFFNESS * moved
        return STIFFNESS * moved @ moved - odds[:, 0].sum(), slope

    bounds = [(0, None)] * len(chosen)
    ranker.linear[Head.POPULAR, chosen] = minimize(loss, start, jac=True, bounds=bounds).x
