"""Measure any list-maker on a split's questions."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from statistics import fmean, median
from typing import NamedTuple

from pydantic import BaseModel

from genet_core.errors import DataError
from genet_core.query import Listing, Query
from genet_training.evaluation.questions import Question, Split
from genet_training.evaluation.replay import Live, replayed
from genet_training.metrics import Estimate, estimate, ndcg, ranks, recall

ListMaker = Callable[[Sequence[Query]], Sequence[Listing]]

CUTOFFS = (10, 20)
DEPTH = CUTOFFS[-1] + 1  # One more, to see whether a tie crosses the last cut-off.
BATCH = 64
CONTRASTS = (("new targets", "repeated targets"), ("light users", "heavy users"))
METRICS = {
    f"{name}@{k}": (metric, k)
    for k in CUTOFFS
    for name, metric in (("NDCG", ndcg), ("Recall", recall))
}


class Group(BaseModel, frozen=True):
    questions: int
    metrics: dict[str, Estimate]


class Result(BaseModel, frozen=True):
    """`groups` holds "all", and each other group that has questions.

    `coverage` is the share of the catalogue that is in some top 10, and `new_share` the share of
    top-10 places that items new since training take. `recall_curve` is Recall at 1 to 20.
    """

    groups: dict[str, Group]
    coverage: float
    new_share: float
    recall_curve: list[float]


class _Outcome(NamedTuple):
    person: str
    places: list[int]
    answers: int


def score(make_lists: ListMaker | Live, questions: Sequence[Question], split: Split) -> Result:
    """A `Live` recommender is told of everyone's events. A function has only the queries."""
    if not questions:
        raise DataError("there are no questions to score")
    if isinstance(make_lists, Live):
        questions = sorted(questions, key=lambda question: question.arrived)
        turns = replayed(make_lists, questions, split)
        listings = [one for follower, due in turns for one in _listings(follower.lists, due)]
    else:
        listings = list(_listings(make_lists, questions))
    groups = _outcomes(questions, listings)
    shown = [item for listing in listings for item in listing.item_ids[: CUTOFFS[0]]]
    new = {*split.new_items["item_id"], *split.latecomers}
    return Result(
        groups={name: _group(outcomes) for name, outcomes in groups.items() if outcomes},
        coverage=len(set(shown)) / len(split.catalogue),
        new_share=sum(item in new for item in shown) / max(1, len(shown)),
        recall_curve=[fmean(_measured(recall, k, groups["all"])) for k in range(1, DEPTH)],
    )


def _listings(make_lists: ListMaker, questions: Sequence[Question]) -> Iterator[Listing]:
    for start in range(0, len(questions), BATCH):
        queries = [replace(one.query, k=DEPTH) for one in questions[start : start + BATCH]]
        for listing in make_lists(queries):
            if not len(set(listing.item_ids)) == len(listing.item_ids) <= DEPTH:
                raise ValueError(f"expected at most {DEPTH} distinct items, got {listing.item_ids}")
            yield listing


def _outcomes(
    questions: Sequence[Question], listings: Sequence[Listing]
) -> dict[str, list[_Outcome]]:
    """Where the answers stand, by group. Heavy users have more events than the median."""
    typical = median(question.history for question in questions)
    groups: dict[str, list[_Outcome]] = {name: [] for name in chain(["all"], *CONTRASTS)}
    for question, listing in zip(questions, listings, strict=True):
        wanted = {
            "all": question.answers,
            "new targets": question.answers - question.repeated,
            "repeated targets": question.repeated,
            "heavy users" if question.history > typical else "light users": question.answers,
        }
        for name, answers in wanted.items():
            if answers:
                places = ranks(listing, answers, cut_short=len(listing.item_ids) == DEPTH)
                groups[name].append(_Outcome(question.person, places, len(answers)))
    return groups


def _group(outcomes: Sequence[_Outcome]) -> Group:
    people = [outcome.person for outcome in outcomes]
    metrics = {
        name: estimate(_measured(metric, k, outcomes), people)
        for name, (metric, k) in METRICS.items()
    }
    return Group(questions=len(outcomes), metrics=metrics)


def _measured(
    metric: Callable[[Sequence[int], int, int], float], k: int, outcomes: Sequence[_Outcome]
) -> list[float]:
    return [metric(outcome.places, outcome.answers, k) for outcome in outcomes]
