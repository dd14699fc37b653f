"""The verdict on a new model: first on its data, then on its lists."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from genet_core.model.model import Model
from genet_training.data.corpus import Corpus
from genet_training.validation import side_information, tastes, volume
from genet_training.validation.comparison import Comparison
from genet_training.validation.held_out import HeldOut
from genet_training.validation.known_answers import known_answers
from genet_training.validation.known_events import KnownEvents
from genet_training.validation.succession import Succession

CLEARLY = 2.0  # standard errors of the paired difference
# The first pass has yet to learn the held-out events, so it may trail a rival by this share.
TOLERATED = 0.05
FORGOTTEN = 0.5  # A larger model recalls less of what it learnt, but not this much less.
SEED = 0  # The same data and version always get the same verdict.


class Verdict(NamedTuple):
    accepted: bool
    reason: str


class _Contest(NamedTuple):
    comparison: Comparison
    rival: str
    questions: str
    margin: float


@dataclass(frozen=True)
class Candidate:
    """A trained model, with what it takes to judge it against whichever version is current."""

    model: Model
    corpus: Corpus
    draft: Model  # the first pass, which has not learnt the held-out events
    held_out: HeldOut
    popularity: Comparison

    def verdict(self, current: Model | None) -> Verdict:
        contests = [_Contest(self.popularity, "popularity", "held-out events", TOLERATED)]
        if current is not None:
            data = Succession(current, self.corpus)
            if changes := changes_in(data, self.model.metadata.summary[volume.FILED]):
                return Verdict(False, "; ".join(changes))
            fresh, known = (
                self.held_out.against(self.draft, current),
                known_answers(self.model, data),
            )
            contests += [
                _Contest(fresh, "the current version", "held-out events", TOLERATED),
                _Contest(known, "the current version", "known answers", FORGOTTEN),
            ]
        scores = []
        for comparison, rival, questions, margin in contests:
            if comparison.behind(CLEARLY, margin):
                return Verdict(False, f"clearly worse: {comparison.described(rival, questions)}")
            if comparison.telling:
                scores.append(comparison.described(rival, questions))
        return Verdict(True, "; ".join(scores) or "too few events to score the lists by")

    def verdict_by_size(self, summary: Mapping[str, int]) -> Verdict:
        """Against a version so damaged that only the `summary` in its manifest can be read."""
        if changes := list(volume.smaller(summary, self.model.metadata.summary)):
            return Verdict(False, "; ".join(changes))
        return self.verdict(None)


def changes_in(data: Succession, filed: int) -> list[str]:
    """What no ordinary night would have done to the data. `filed` events came from files."""
    random = np.random.default_rng(SEED)
    known = KnownEvents.of(data, random)
    return [
        *volume.shrinkage(data, filed),
        *known.changes(),
        *volume.duplicates(data),
        *volume.dislikes(data),
        *volume.concentration(data),
        *tastes.unfamiliar(data, known.aged_out, random),
        *side_information.attributes(data, random),
        *side_information.friends(data),
        *side_information.reviews(data),
    ]
