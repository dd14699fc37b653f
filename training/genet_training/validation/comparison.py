"""Two models' lists, scored on the same questions."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from genet_core.compiled.arrays import Floats
from genet_core.engine import Engine
from genet_core.query import Listing, Query
from genet_training.metrics import ndcg

FEWEST_QUESTIONS = 30  # Fewer cannot show a model to be worse.
CLEARLY = 2.0  # standard errors of the paired difference
K = 10


class Comparison(NamedTuple):
    """NDCG@10 of the candidate and of a rival, on the same questions."""

    own: Floats
    rival: Floats

    @property
    def telling(self) -> bool:
        return len(self.own) >= FEWEST_QUESTIONS

    def behind(self, errors: float, margin: float = 0) -> bool:
        """Whether it trails by `margin` of the rival's score, plus `errors` standard errors."""
        if not self.telling:
            return False
        lead = self.own - (1 - margin) * self.rival
        return bool(lead.mean() + errors * lead.std(ddof=1) / np.sqrt(len(lead)) < 0)

    def described(self, rival: str, questions: str) -> str:
        figures = f"NDCG@10 {self.own.mean():.4f} against {self.rival.mean():.4f}"
        return f"{figures} for {rival}, on {len(self.own):,} {questions}"


def gains(engine: Engine, queries: Sequence[Query], answers: Sequence[str]) -> Floats:
    """The NDCG@10 of each query's list, given its one right answer."""
    found = np.zeros(len(answers))
    for place, (listing, answer) in enumerate(zip(engine.answer(queries), answers, strict=True)):
        if isinstance(listing, Listing) and answer in listing.item_ids:
            found[place] = ndcg([listing.item_ids.index(answer)], 1, K)
    return found
