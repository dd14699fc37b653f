"""Whether a new model may serve: its lists beside popularity's and the current model's."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from genet_core.compiled.arrays import Floats, Mask
from genet_core.engine import Engine
from genet_core.model.model import Model
from genet_core.query import Event, Listing, Query
from genet_training.data.corpus import Corpus
from genet_training.metrics import ndcg
from genet_training.optim import sampling
from genet_training.ranker.questions import is_checked

MOST_QUESTIONS = 2000
FEWEST_QUESTIONS = 30  # Fewer cannot show a model to be worse.
CLEARLY = 2.0  # standard errors of the paired difference
# The candidate has yet to learn the held-out events, so it may trail a rival by this share.
TOLERATED = 0.05
K = 10


class Verdict(NamedTuple):
    accepted: bool
    reason: str


class Comparison(NamedTuple):
    """NDCG@10 of the candidate and of a rival, on the same questions."""

    own: Floats
    rival: Floats

    def behind(self, errors: float, margin: float = 0) -> bool:
        if len(self.own) < FEWEST_QUESTIONS:
            return False
        lead = self.own - (1 - margin) * self.rival
        return bool(lead.mean() + errors * lead.std(ddof=1) / np.sqrt(len(lead)) < 0)

    def described(self, rival: str) -> str:
        figures = f"NDCG@10 {self.own.mean():.4f} against {self.rival.mean():.4f}"
        return f"{figures} for {rival}, on {len(self.own):,} held-out events"


class _Question(NamedTuple):
    user_id: str | None
    learnt: int  # how many of the events the candidate has in its own history
    events: list[Event]
    answer: str


@dataclass(frozen=True)
class Validation:
    """Asks for the last event of people whose held-out events the ranker did not learn from."""

    questions: list[_Question]

    @classmethod
    def of(cls, corpus: Corpus, held_out: Mask, random: np.random.Generator) -> "Validation":
        log, users = corpus.log, len(corpus.user_ids)
        tails = np.bincount(log.people[held_out], minlength=log.shape[0])
        people = np.flatnonzero(tails)
        people = people[is_checked(people) & (log.weights[log.starts[people + 1] - 1] > 0)]
        questions = []
        for person in people[sampling.some(len(people), MOST_QUESTIONS, random)].tolist():
            span = slice(log.starts[person], log.starts[person + 1])
            *events, last = (
                Event(corpus.item_ids[item], time or None, "dislike" if weight < 0 else None)
                for item, time, weight in zip(
                    log.items[span].tolist(),
                    log.times[span].tolist(),
                    log.weights[span],
                    strict=True,
                )
            )
            user_id = corpus.user_ids[person] if person < users else None
            learnt = len(events) + 1 - tails[person] if user_id else 0
            questions.append(_Question(user_id, learnt, events, last.item_id))
        return cls(questions)

    def against_popularity(self, model: Model) -> Comparison:
        engine, queries = Engine(model), list(map(_own_query, self.questions))
        seen = [
            () if model.metadata.repeats else [e.item_id for e in q.events] for q in self.questions
        ]
        popular = [Query(k=K, exclude=ids) for ids in seen]
        return Comparison(*(_gains(engine, asked, self.questions) for asked in (queries, popular)))

    def against(self, model: Model, previous: Model) -> Comparison:
        """On the questions whose answers `previous` has not learnt either."""
        rival, fair, queries = Engine(previous), [], []
        for question in self.questions:
            if question.user_id is None:
                continue
            known = Counter(event.item_id for event in rival.users.history(question.user_id))
            unlearnt = []
            for event in question.events:
                known[event.item_id] -= 1
                if known[event.item_id] < 0:
                    unlearnt.append(event)
            if known[question.answer] <= 0:
                fair.append(question)
                queries.append(replace(_own_query(question), events=unlearnt))
        own = _gains(Engine(model), list(map(_own_query, fair)), fair)
        return Comparison(own, _gains(rival, queries, fair))


def verdict(popularity: Comparison, previous: Comparison | None) -> Verdict:
    if len(popularity.own) < FEWEST_QUESTIONS:
        return Verdict(True, f"only {len(popularity.own)} held-out events, too few to judge by")
    rivals = {"popularity": popularity}
    if previous and len(previous.own) >= FEWEST_QUESTIONS:
        rivals["the current version"] = previous
    for name, comparison in rivals.items():
        if comparison.behind(CLEARLY, TOLERATED):
            return Verdict(False, f"clearly worse: {comparison.described(name)}")
    return Verdict(True, "; ".join(one.described(name) for name, one in rivals.items()))


def _own_query(question: _Question) -> Query:
    return Query("next", question.user_id, question.events[question.learnt :], k=K)


def _gains(engine: Engine, queries: Sequence[Query], questions: Sequence[_Question]) -> Floats:
    gains = np.zeros(len(questions))
    for place, (listing, question) in enumerate(
        zip(engine.answer(queries), questions, strict=True)
    ):
        if isinstance(listing, Listing) and question.answer in listing.item_ids:
            gains[place] = ndcg([listing.item_ids.index(question.answer)], 1, K)
    return gains
