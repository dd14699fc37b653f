"""The verdict on a new model: first on its data, then on its lists."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from genet_core.model.model import Model
from genet_training.data.corpus import Corpus
from genet_training.validation import known_sessions, side_information, tastes, volume
from genet_training.validation.comparison import CLEARLY, Comparison
from genet_training.validation.held_out import HeldOut
from genet_training.validation.known_answers import FORGOTTEN, known_answers
from genet_training.validation.known_events import KnownEvents
from genet_training.validation.predecessors import stand_ins
from genet_training.validation.succession import Succession

# The first pass has yet to learn the held-out events, so it may trail a rival by this share.
TOLERATED = 0.05
SEED = 0  # The same data and version always get the same verdict.


class Verdict(NamedTuple):
    """`reason` holds one or more findings, joined by "; "."""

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

    def verdict(
        self, current: Model | None, erased: Sequence[str] = (), earlier: Iterable[Model] = ()
    ) -> Verdict:
        """Whether the model may replace `current`.

        `erased` are the ids of users who were deleted through the service. `earlier` are the
        versions that were current before, newest first; they are read only when needed.
        """
        if current is None:
            return self._on_lists([])
        verdict = self._against(Succession(current, self.corpus, erased))
        if not verdict.accepted:
            for model in stand_ins(current, earlier):
                if self._against(Succession(model, self.corpus, erased)).accepted:
                    reason = "the data continues an earlier version's, which the current one lost"
                    return Verdict(True, reason)
        return verdict

    def verdict_by_size(self, summary: Mapping[str, int]) -> Verdict:
        """Against a version so damaged that only the `summary` in its manifest can be read."""
        if changes := list(volume.smaller(summary, self.model.metadata.summary)):
            return Verdict(False, "; ".join(changes))
        return self._on_lists([])

    def _against(self, data: Succession) -> Verdict:
        if changes := changes_in(data, self.model.metadata.summary[volume.FILED]):
            return Verdict(False, "; ".join(changes))
        fresh = self.held_out.against(self.draft, data.current)
        known = known_answers(self.model, data)
        return self._on_lists(
            [
                _Contest(fresh, "the current version", "held-out events", TOLERATED),
                _Contest(known, "the current version", "known answers", FORGOTTEN),
            ]
        )

    def _on_lists(self, contests: Sequence[_Contest]) -> Verdict:
        popularity, scores = (
            _Contest(self.popularity, "popularity", "held-out events", TOLERATED),
            [],
        )
        for comparison, rival, questions, margin in (popularity, *contests):
            if comparison.behind(CLEARLY, margin):
                return Verdict(False, f"clearly worse: {comparison.described(rival, questions)}")
            if comparison.telling:
                scores.append(comparison.described(rival, questions))
        return Verdict(True, "; ".join(scores) or "too few events to score the lists by")


def changes_in(data: Succession, filed: int) -> list[str]:
    """What no ordinary night would have done to the data. `filed` events came from files."""
    random = np.random.default_rng(SEED)
    changes = [*volume.shrinkage(data, filed)]
    if data.learnt and len(data.corpus.log):
        known = KnownEvents.of(data, random)
        lost = [*known.changes()] or [*known_sessions.missing(data)]
        changes += lost or tastes.unfamiliar(data, known.doubt, random)
        changes += [*volume.duplicates(data), *volume.dislikes(data), *volume.concentration(data)]
    return [*changes, *side_information.losses(data, random)]
