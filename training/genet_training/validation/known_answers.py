"""Questions from what the current version has learnt, so that no export can choose them."""

import numpy as np

from genet_core.engine import Engine
from genet_core.model.model import Model
from genet_core.query import Event, Query
from genet_training.validation.comparison import Comparison, K, gains
from genet_training.validation.succession import Succession

MOST_QUESTIONS = 500
RECALLED = 20  # events before the answer

_Question = tuple[list[Event], str]


def known_answers(model: Model, data: Succession) -> Comparison:
    """Each model ranks the answers of all questions, so that newer items crowd out none."""
    questions = _likely_steps(data) if data.mostly_anonymous else _last_events(data)
    answers = [answer for _, answer in questions]
    offered = sorted(set(answers))
    queries = [Query("next", events=events, k=K, candidates=offered) for events, _ in questions]
    return Comparison(*(gains(Engine(one), queries, answers) for one in (model, data.current)))


def _last_events(data: Succession) -> list[_Question]:
    """The last item of each of the latest users, if the new data still has events on it."""
    log, ids = data.before.liked, data.current.item_ids
    lasts = log.starts[1:][log.lengths > 1] - 1
    lasts = lasts[np.append(data.corpus.log.likes > 0, False)[data.items[log.items[lasts]]]]
    questions = []
    for last in lasts[np.argsort(log.times[lasts], kind="stable")[-MOST_QUESTIONS:]]:
        span = slice(max(log.starts[log.people[last]], last - RECALLED), last + 1)
        times = [time or None for time in log.times[span].tolist()]
        *events, answer = map(Event, ids.ids(log.items[span]), times)
        questions.append((events, answer.item_id))
    return questions


def _likely_steps(data: Succession) -> list[_Question]:
    """Which item most often came after each popular one? Sessions leave no more than that."""
    counts, ids = data.current.counts, data.current.item_ids
    starts, following, _ = counts.adjacent
    sources = counts.popular[np.diff(starts)[counts.popular] > 0][:MOST_QUESTIONS]
    steps = zip(ids.ids(sources), ids.ids(following[starts[sources]]), strict=True)
    return [([Event(source)], target) for source, target in steps]
