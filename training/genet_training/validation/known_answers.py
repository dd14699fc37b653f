"""Questions from what the current version has learnt, so that no export can choose them."""

import numpy as np

from genet_core.engine import Engine
from genet_core.model.model import Model
from genet_core.query import Event, Query
from genet_training.validation.comparison import Comparison, K, gains
from genet_training.validation.succession import Succession

# Two sound models differ widely in how well they recall what they learnt, so this margin is wide.
FORGOTTEN = 0.5
MOST_QUESTIONS = 500
RECALLED = 20  # A question gives at most this many events before its answer.

_Question = tuple[list[Event], str]


def known_answers(model: Model, data: Succession) -> Comparison:
    if data.mostly_anonymous:
        return known_steps(model, data.current)
    return _compared(model, data.current, _last_events(data))


def known_steps(model: Model, current: Model) -> Comparison:
    """Asks which item most often came after each popular one: a version keeps no session."""
    starts, following, _ = current.counts.adjacent
    questions: list[_Question] = []
    for source in current.counts.popular[:MOST_QUESTIONS]:
        others = following[starts[source] : starts[source + 1]]
        if len(others := others[others != source]):
            first, answer = current.item_ids.ids(np.array([source, others[0]]))
            questions.append(([Event(first)], answer))
    return _compared(model, current, questions)


def _compared(model: Model, current: Model, questions: list[_Question]) -> Comparison:
    """Both models rank the same items, the answers of all questions, so new items play no part."""
    answers = [answer for _, answer in questions]
    offered = sorted(set(answers))
    queries = [
        Query("next", events=events, k=K, candidates=offered, repeats="never")
        for events, _ in questions
    ]
    return Comparison(*(gains(Engine(one), queries, answers) for one in (model, current)))


def _last_events(data: Succession) -> list[_Question]:
    """The last new item of each of the latest users.

    It is not asked if the new data has no event on that item, or starts after that time.
    """
    liked, ids, now = data.before.liked, data.current.item_ids, data.corpus.log
    log = liked.where(liked.firsts)
    lasts = log.starts[1:][log.lengths > 1] - 1
    lasts = lasts[np.append(now.likes > 0, False)[data.items[log.items[lasts]]]]
    lasts = lasts[(log.times[lasts] == 0) | (log.times[lasts] >= now.times.min(initial=np.inf))]
    questions = []
    for last in lasts[np.argsort(log.times[lasts], kind="stable")[-MOST_QUESTIONS:]]:
        span = slice(max(log.starts[log.people[last]], last - RECALLED), last + 1)
        times = [time or None for time in log.times[span].tolist()]
        *events, answer = map(Event, ids.ids(log.items[span]), times, strict=True)
        questions.append((events, answer.item_id))
    return questions
