"""Questions from the new data, whose answers the new model's first pass has not learnt."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from genet_core.compiled.arrays import Mask
from genet_core.engine import Engine
from genet_core.model.model import Model
from genet_core.query import Event, Query
from genet_training.data.corpus import Corpus
from genet_training.optim import sampling
from genet_training.ranker.questions import is_checked
from genet_training.validation.comparison import Comparison, K, gains

MOST_QUESTIONS = 2000


class _Question(NamedTuple):
    user_id: str | None
    learnt: int  # how many of the events the candidate has in its own history
    events: list[Event]
    answer: str


@dataclass(frozen=True)
class HeldOut:
    """Asks for the last event of people whose held-out events the ranker did not learn from."""

    questions: list[_Question]

    @classmethod
    def of(cls, corpus: Corpus, held_out: Mask, random: np.random.Generator) -> "HeldOut":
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
        answers = [question.answer for question in self.questions]
        return Comparison(gains(engine, queries, answers), gains(engine, popular, answers))

    def against(self, model: Model, current: Model) -> Comparison:
        """On the questions whose answers `current` has not learnt either."""
        rival, fair, queries = Engine(current), [], []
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
        answers = [question.answer for question in fair]
        own = gains(Engine(model), list(map(_own_query, fair)), answers)
        return Comparison(own, gains(rival, queries, answers))


def _own_query(question: _Question) -> Query:
    return Query("next", question.user_id, question.events[question.learnt :], k=K)
