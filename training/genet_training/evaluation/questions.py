"""Held-out events, put as queries with known answers."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from random import Random
from typing import Any, NamedTuple

import polars as pl

from genet_core.model.trends import PREVIOUS
from genet_core.query import Event, Query, Route
from genet_training.data.corpus import Corpus, index
from genet_training.data.dataset import ITEMS, Dataset

PERSON = ("user_id", "anonymous")
NEGATIVES = 99


class Arrival(NamedTuple):
    """An event that comes after training, with its person's last few items, oldest first."""

    person: tuple[str, bool]
    event: Event
    before: Sequence[str]


@dataclass(frozen=True, slots=True)
class Question:
    """`repeated` are the answers that this person had before; `history` counts earlier events.

    It is asked when the first `arrived` of the split's `arrivals` have come, and no others.
    """

    person: str
    query: Query
    answers: frozenset[str]
    repeated: frozenset[str] = frozenset()
    history: int = 0
    arrived: int = 0


@dataclass(frozen=True)
class Split:
    """What to train on, named sets of questions, and the items and events that come later."""

    train: Dataset
    questions: dict[str, list[Question]]
    new_items: pl.DataFrame = field(default_factory=ITEMS.to_frame)
    arrivals: Sequence[Arrival] = ()

    @cached_property
    def catalogue(self) -> list[str]:
        """Every item that a list may ever hold. The `latecomers` stand last, in their order."""
        return [*self._named, *self.latecomers]

    @cached_property
    def columns(self) -> dict[str, int]:
        """Each item's place in the `catalogue`."""
        return {item: column for column, item in enumerate(self.catalogue)}

    @cached_property
    def latecomers(self) -> dict[str, int]:
        """The items that only `arrivals` name, each with the place of its first one."""
        named, firsts = set(self._named), dict[str, int]()
        for place, arrival in enumerate(self.arrivals):
            if arrival.event.item_id not in named:
                firsts.setdefault(arrival.event.item_id, place)
        return firsts

    def listable(self, arrived: int) -> int:
        """How many of the `catalogue`'s first items a list may hold after so many arrivals."""
        return bisect_left(self.catalogue, arrived, key=lambda item: self.latecomers.get(item, -1))

    @cached_property
    def _named(self) -> list[str]:
        tables = (self.train.events, self.train.items, self.new_items)
        return pl.concat([table["item_id"] for table in tables]).unique().sort().to_list()

    @cached_property
    def corpus(self) -> Corpus:
        """The training data, numbered and weighed as training does it."""
        return index(self.train)

    @cached_property
    def repeats(self) -> bool:
        """Whether people come back to items in the training data."""
        return self.corpus.repeats

    @cached_property
    def histories(self) -> dict[str, list[str]]:
        """Each user's items in the training data, oldest first."""
        by_user = self.train.events.filter(~pl.col("anonymous")).group_by("user_id").agg("item_id")
        return dict(by_user.iter_rows())

    def history(self, query: Query) -> list[str]:
        """The items that a query's person has had, oldest first."""
        trained = self.histories.get(query.user_id or "", [])
        return [*trained, *(event.item_id for event in query.events)]


def arrivals(events: pl.DataFrame, live: pl.Expr) -> list[Arrival]:
    """Everyone's events for which `live` holds, in order."""
    earlier = (pl.col("item_id").shift(back).over(PERSON) for back in range(PREVIOUS, 0, -1))
    told = events.with_columns(before=pl.concat_list(earlier)).filter(live)
    rows = told.select(*PERSON, pl.col("before").list.drop_nulls(), *Event._fields).iter_rows()
    return [
        Arrival((user_id, anonymous), Event(*event), before)
        for user_id, anonymous, before, *event in rows
    ]


def one_a_person(events: pl.DataFrame, route: Route, arrived: int = 0) -> list[Question]:
    """Ask each person once for all their events marked `answer`, given all their others."""
    questions = []
    for person, rows in _people(events):
        past = [(event, trained) for event, trained, answer, _ in rows if not answer]
        answers = frozenset(event.item_id for event, _, answer, _ in rows if answer)
        repeated = answers.intersection(event.item_id for event, _ in past)
        query = _query(person, route, [event for event, trained in past if not trained])
        questions.append(Question(person[0], query, answers, repeated, len(past), arrived))
    return questions


def one_an_event(events: pl.DataFrame) -> list[Question]:
    """Ask for each event marked `answer` at its own time, when all before it have arrived."""
    questions = []
    for person, rows in _people(events):
        had: set[str] = set()
        live: list[Event] = []
        for position, (event, trained, answer, arrived) in enumerate(rows):
            if answer:
                answers = frozenset([event.item_id])
                query = replace(_query(person, "next", live), timestamp=event.timestamp)
                repeated = answers & had
                questions.append(Question(person[0], query, answers, repeated, position, arrived))
            had.add(event.item_id)
            if not trained:
                live.append(event)
    return sorted(questions, key=lambda question: question.arrived)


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
        listable = split.listable(question.arrived)
        columns = random.sample(range(listable), min(NEGATIVES + len(had), listable))
        drawn = (split.catalogue[column] for column in columns)
        negatives = islice((item for item in drawn if item not in had), NEGATIVES)
        sampled += asking([question], candidates=sorted([*question.answers, *negatives]))
    return sampled


def _people(
    events: pl.DataFrame,
) -> Iterator[tuple[tuple[str, bool], list[tuple[Event, bool, bool, int]]]]:
    """The events of each person who is asked, with whether each is trained and an answer, and
    how many of everyone's events before it are not trained.

    A model keeps no history of an anonymous session, so all its events go into the query.
    """
    counted = events.with_columns(arrived=(~pl.col("trained")).cum_sum().shift(fill_value=0))
    asked = counted.filter(pl.col("answer").any().over(PERSON))
    columns = asked.select(*PERSON, "trained", "answer", "arrived", *Event._fields)
    people = defaultdict(list)
    for user_id, anonymous, trained, answer, arrived, *event in columns.iter_rows():
        row = Event(*event), trained and not anonymous, answer, arrived
        people[user_id, anonymous].append(row)
    yield from people.items()


def _query(person: tuple[str, bool], route: Route, live: Sequence[Event]) -> Query:
    user_id, anonymous = person
    return Query(route, None if anonymous else user_id, tuple(live))
