"""Questions from the new data, whose answers the new model's first pass has not learnt."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from genet_core.compiled.arrays import Floats, Mask
from genet_core.engine import Engine
from genet_core.model.model import Model
from genet_core.query import Event, Query
from genet_training.data.corpus import Corpus
from genet_training.optim import sampling
from genet_training.ranker.questions import is_checked
from genet_training.ranker.replay import Replay
from genet_training.validation.comparison import Comparison, K, gains

MOST_QUESTIONS, ASKED_TOGETHER = 2000, 8


class _Question(NamedTuple):
    user_id: str | None
    learnt: int  # how many of the events the candidate has in its own history
    events: list[Event]
    answer: str
    time: float | None
    progress: float


@dataclass(frozen=True)
class HeldOut:
    """Asks for the held-out events of the people whom the ranker did not learn from.

    Each question is put in its turn, after everyone's earlier events that the model lacks.
    """

    corpus: Corpus
    held_out: Mask
    questions: list[_Question]

    @classmethod
    def of(cls, corpus: Corpus, held_out: Mask, random: np.random.Generator) -> HeldOut:
        log, users = corpus.log, len(corpus.user_ids)
        tails = np.bincount(log.people[held_out], minlength=log.shape[0])
        asked = np.flatnonzero(held_out & (log.weights > 0) & is_checked(log.people))
        questions = []
        for event in asked[sampling.some(len(asked), MOST_QUESTIONS, random)].tolist():
            person = log.people[event]
            span = slice(log.starts[person], event + 1)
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
            learnt = log.lengths[person] - tails[person] if user_id else 0
            when = last.timestamp, log.progress[event]
            questions.append(_Question(user_id, learnt, events, last.item_id, *when))
        return cls(corpus, held_out, sorted(questions, key=lambda question: question.progress))

    def against_popularity(self, model: Model) -> Comparison:
        queries = list(map(_own_query, self.questions))
        seen = [
            () if model.metadata.repeats else [e.item_id for e in q.events] for q in self.questions
        ]
        popular = [Query(k=K, exclude=ids) for ids in seen]
        return Comparison(*self._gains(model, self.held_out, self.questions, queries, popular))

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
        later = self.held_out & (self.corpus.log.times > rival.catalogue.counts.newest_time)
        (own,) = self._gains(model, self.held_out, fair, list(map(_own_query, fair)))
        return Comparison(own, *self._gains(current, later, fair, queries))

    def _gains(
        self, model: Model, sent: Mask, questions: list[_Question], *askings: list[Query]
    ) -> list[Floats]:
        """For each way of asking the questions, the score of each."""
        engine, rows = Engine(model), model.item_ids.rows(self.corpus.item_ids)
        replay = Replay(engine.catalogue, self.corpus.log, sent, rows)
        found: list[Floats] = [np.zeros(len(questions)) for _ in askings]
        for start in range(0, len(questions), ASKED_TOGETHER):
            turn = slice(start, start + ASKED_TOGETHER)
            replay.observe_until(questions[start].progress)
            replay.count_until(questions[start].progress)
            answers = [question.answer for question in questions[turn]]
            for scores, queries in zip(found, askings, strict=True):
                scores[turn] = gains(engine, queries[turn], answers)
        return found


def _own_query(question: _Question) -> Query:
    return Query(
        "next", question.user_id, question.events[question.learnt :], k=K, timestamp=question.time
    )
