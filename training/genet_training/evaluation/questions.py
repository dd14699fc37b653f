"""Held-out events, put as queries with known answers."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from random import Random
from typing import Any

import polars as pl

from genet_core.query import Event, Query, Route
from genet_training.data.corpus import Corpus, index
from genet_training.data.dataset import ITEMS, Dataset

PERSON = ("user_id", "anonymous")
NEGATIVES = 99


@dataclass(frozen=True, slots=True)
class Question:
    """`repeated` are the answers that this person had before; `history` counts earlier events."""

    person: str
    query: Query
    answers: frozenset[str]
    repeated: frozenset[str] = frozenset()
    history: int = 0


@dataclass(frozen=True)
class Split:
    """What to train on, the items that arrive after training, and named sets of questions."""

    train: Dataset
    questions: dict[str, list[Question]]
    new_items: pl.DataFrame = field(default_factory=ITEMS.to_frame)

    @cached_property
    def catalogue(self) -> list[str]:
        """Every item that a list may hold."""
        tables = (self.train.events, self.train.items, self.new_items)
        return pl.concat([table["item_id"] for table in tables]).unique().sort().to_list()

    @cached_property
    def corpus(self) -> Corpus:
        """The training data, numbered and weighed as training does it."""
        return index(self.train)

    @cached_property
    def histories(self) -> dict[str, list[str]]:
        """Each user's items in the training data, oldest first."""
        by_user = self.train.events.filter(~pl.col("anonymous")).group_by("user_id").agg("item_id")
        return dict(by_user.iter_rows())

    def history(self, query: Query) -> list[str]:
        """The items that a query's person has had, oldest first."""
        trained = self.histories.get(query.user_id or "", [])
        return [*trained, *(event.item_id for event in query.events)]


def one_a_person(events: pl.DataFrame, route: Route) -> list[Question]:
    """Ask each person once for all their events marked `answer`, given all their others."""
    questions = []
    for person, rows in _people(events):
        past = [(event, trained) for event, trained, answer in rows if not answer]
        answers = frozenset(event.item_id for event, _, answer in rows if answer)
        repeated = answers.intersection(event.item_id for event, _ in past)
        query = _query(person, route, [event for event, trained in past if not trained])
        questions.append(Question(person[0], query, answers, repeated, len(past)))
    return questions


def one_an_event(events: pl.DataFrame) -> list[Question]:
    """Ask for each event marked `answer`, given that person's events before it."""
    questions = []
    for person, rows in _people(events):
        had: set[str] = set()
        live: list[Event] = []
        for position, (event, trained, answer) in enumerate(rows):
            if answer:
                answers, query = frozenset([event.item_id]), _query(person, "next", live)
                questions.append(Question(person[0], query, answers, answers & had, position))
            had.add(event.item_id)
            if not trained:
                live.append(event)
    return questions


def asking(questions: Sequence[Question], **changes: Any) -> list[Question]:
    """The same questions, with fields of their queries changed."""
    return [replace(one, query=replace(one.query, **changes)) for one in questions]


def with_sampled_negatives(
    questions: Sequence[Question], split: Split, seed: int = 0
) -> list[Question]:
    """The paper's protocol: rank only the answers and 99 items that the person never had."""
    random, sampled = Random(seed), []
    for question in questions:
        had = question.answers.union(split.history(question.query))
        drawn = random.sample(split.catalogue, min(NEGATIVES + len(had), len(split.catalogue)))
        negatives = islice((item for item in drawn if item not in had), NEGATIVES)
        sampled += asking([question], candidates=sorted([*question.answers, *negatives]))
    return sampled


def _people(
    events: pl.DataFrame,
) -> Iterator[tuple[tuple[str, bool], list[tuple[Event, bool, bool]]]]:
    """The events of each person who is asked, with whether each is trained and an answer.

    A model keeps no history of an anonymous session, so all its events go into the query.
    """
    asked = events.filter(pl.col("answer").any().over(PERSON))
    columns = asked.select(*PERSON, "trained", "answer", *Event._fields)
    people = defaultdict(list)
    for user_id, anonymous, trained, answer, *event in columns.iter_rows():
        people[user_id, anonymous].append((Event(*event), trained and not anonymous, answer))
    yield from people.items()


def _query(person: tuple[str, bool], route: Route, live: Sequence[Event]) -> Query:
    user_id, anonymous = person
    return Query(route, None if anonymous else user_id, tuple(live))
