"""The events that come after training, told to a recommender between its questions."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Protocol

from genet_core.query import Listing, Query
from genet_training.evaluation.questions import Arrival, Question, Split


class Follower(Protocol):
    """A recommender that learns from everyone's events as they come."""

    def hear(self, arrivals: Sequence[Arrival]) -> None: ...

    def lists(self, queries: Sequence[Query]) -> Sequence[Listing]: ...


@dataclass(frozen=True)
class Live:
    """`start` makes a follower that knows the training data alone.

    Each replay has its own, as one that heard an earlier replay would know the answers.
    """

    start: Callable[[], Follower]


def replayed(
    live: Live, questions: Sequence[Question], split: Split
) -> Iterator[tuple[Follower, list[Question]]]:
    """A follower at each moment when questions are due, with those. They must stand in order."""
    follower, heard = live.start(), 0
    for arrived, due in groupby(questions, key=lambda question: question.arrived):
        if arrived > heard:
            follower.hear(split.arrivals[heard:arrived])
            heard = arrived
        yield follower, list(due)
