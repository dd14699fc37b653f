from dataclasses import replace

import polars as pl
import pytest

from genet_cli import evaluate
from genet_training.data.dataset import REVIEWS
from genet_training.evaluation import splits
from genet_training.evaluation.questions import with_sampled_negatives
from genet_training.evaluation.splits import (
    SPLITS,
    default_split,
    new_items,
    new_users,
    rarest_hundredth,
)
from tests.evaluation.tables import dataset, in_order
from tests.synthetic import shop


def asked(questions):
    """Each question as (person, live items, answers, repeated answers, earlier events)."""
    return [
        (
            one.person,
            "".join(event.item_id for event in one.query.events),
            "".join(sorted(one.answers)),
            "".join(sorted(one.repeated)),
            one.history,
        )
        for one in questions
    ]


def trained(split):
    return {user: "".join(items) for user, items in split.histories.items()}


def arriving(split):
    """Each arrival as (person, item, the items before it)."""
    return [(one.person[0], one.event.item_id, "".join(one.before)) for one in split.arrivals]


def with_times(data, times):
    return replace(data, events=data.events.with_columns(timestamp=pl.Series(times, dtype=float)))


@pytest.mark.parametrize(
    ("times", "expected"),
    [
        (range(10), "time"),
        ([0] * 8 + [1] * 2, "time"),
        ([None, *range(8), None], "time"),
        ([0] * 7 + [1] * 3, "leave-one-out"),
        ([5] * 10, "leave-one-out"),
        ([None] * 10, "leave-one-out"),
    ],
)
def test_the_default_split_is_in_time_where_the_times_allow(times, expected):
    assert default_split(with_times(dataset({"ann": "abcdefghij"}), list(times))) == expected


def test_the_command_offers_every_split():
    assert list(SPLITS) == evaluate.SPLITS


def test_leave_one_out():
    split = SPLITS["leave-one-out"](dataset({"ann": "abca", "bob": "ab", "cy": "cbd"}))
    assert trained(split) == {"ann": "ab", "bob": "ab", "cy": "c"}
    for label, route in {"/sequence/next": "next", "/recommend": "recommend"}.items():
        assert asked(split.questions[label]) == [("ann", "c", "a", "a", 3), ("cy", "b", "d", "", 2)]
        assert {one.query.route for one in split.questions[label]} == {route}


def test_leave_one_out_asks_once_everyones_second_last_event_has_arrived():
    split = SPLITS["leave-one-out"](dataset({"ann": "abca", "bob": "ab", "cy": "cbd"}))
    assert arriving(split) == [("cy", "b", "c"), ("ann", "c", "ab")]
    assert [one.arrived for one in split.questions["/recommend"]] == [2, 2]


def test_an_anonymous_session_brings_its_whole_history():
    split = SPLITS["leave-one-out"](dataset({"visit": "abcd"}, anonymous={"visit"}))
    [question] = split.questions["/sequence/next"]
    assert question.query.user_id is None
    assert split.history(question.query) == ["a", "b", "c"]


def test_top_n():
    split = SPLITS["top-n"](dataset({"ann": "abcdefghaj", "bob": "abcd"}))
    assert trained(split) == {"ann": "abcdefgh", "bob": "abcd"}
    assert asked(split.questions["/recommend"]) == [("ann", "", "aj", "a", 8)]


def test_time_asks_for_each_later_event_given_those_before_it():
    split = SPLITS["time"](dataset({"ann": "abcdefghijklmnopqxyx", "bob": "a" * 10}))
    assert trained(split) == {"ann": "abcdefghijklmnopq", "bob": "a" * 10}
    assert asked(split.questions["/sequence/next"]) == [
        ("ann", "", "x", "", 17),
        ("ann", "x", "y", "", 18),
        ("ann", "xy", "x", "x", 19),
    ]


def test_time_replays_every_event_and_asks_for_some_at_their_own_times(monkeypatch):
    monkeypatch.setattr(splits, "TIME_QUESTIONS", 2)
    split = SPLITS["time"](in_order("ann:a ann:b " * 18 + "bob:z ann:y ann:z bob:a"))
    assert arriving(split) == [
        ("bob", "z", ""),
        ("ann", "y", "babab"),
        ("ann", "z", "ababy"),
        ("bob", "a", "z"),
    ]
    for label, route in {"/sequence/next": "next", "/recommend": "recommend"}.items():
        assert [
            (one.person, one.arrived, one.query.timestamp, one.query.route)
            for one in split.questions[label]
        ] == [("bob", 0, 36, route), ("ann", 2, 38, route)]
    listable = ["".join(split.catalogue[: split.listable(arrived)]) for arrived in range(4)]
    assert listable == ["ab", "abz", "abzy", "abzy"]


def test_sampled_negatives_are_items_that_have_appeared():
    split = SPLITS["time"](in_order("ann:a " * 27 + "bob:x cy:y di:z"))
    sampled = with_sampled_negatives(split.questions["/recommend"], split)
    assert ["".join(one.query.candidates) for one in sampled] == ["ax", "axy", "axyz"]


def test_time_keeps_one_instant_together_and_works_by_order_alone():
    data = dataset(dict.fromkeys("uvwxy", "abcd"))
    assert set(trained(SPLITS["time"](data)).values()) == {"abc"}
    untimed = replace(data, events=data.events.with_columns(timestamp=pl.lit(None, pl.Float64)))
    assert len(SPLITS["time"](untimed).train.events) == 18


def test_new_items_are_absent_from_training():
    items = pl.DataFrame({"item_id": list("abn"), "brand": [["x"], ["y"], ["x"]]})
    split = new_items(dataset({"ann": "anb", "bob": "n"}, items=items), lambda _: ["n"])
    assert (trained(split), split.train.items["item_id"].to_list()) == ({"ann": "ab"}, ["a", "b"])
    assert split.new_items.rows() == [("n", ["x"])]
    assert asked(split.questions["whole catalogue"]) == [("ann", "", "n", "", 2)]
    assert split.questions["among new items"][0].query.candidates == ["n"]


def test_new_users_bring_their_attributes_and_their_trained_friends():
    data = dataset(
        {"ann": "ab", "new": "bc", "newer": "a"},
        users=pl.DataFrame({"user_id": ["ann", "new"], "country": [["fr"], ["de"]]}),
        social=pl.DataFrame({"user_id": ["ann", "new"], "friend_id": ["new", "newer"]}),
    )
    split = new_users(data, lambda _: ["new", "newer"])
    assert trained(split) == {"ann": "ab"}
    assert (split.train.users["user_id"].to_list(), len(split.train.social)) == (["ann"], 0)
    first, second = (one.query for one in split.questions["/recommend"])
    assert (first.attributes, first.friends, first.events) == ({"country": ["de"]}, ["ann"], ())
    assert (second.attributes, second.friends) == (None, None)


def test_the_rarest_hundredth():
    ids = pl.Series([str(id_) for id_ in range(200) for _ in range(id_ + 1)])
    assert rarest_hundredth(ids) == ["0", "1"]


def test_a_review_of_a_held_out_event_is_held_out_too():
    reviews = pl.DataFrame([("ann", item, 5.0, "good") for item in "ac"], REVIEWS, orient="row")
    split = SPLITS["leave-one-out"](dataset({"ann": "abc"}, reviews=reviews))
    assert split.train.reviews["item_id"].to_list() == ["a"]


@pytest.mark.parametrize("name", SPLITS)
def test_questions_never_hold_more_events_than_came_before(name):
    split = SPLITS[name](shop())
    for questions in split.questions.values():
        assert questions
        assert all(len(split.history(one.query)) == one.history for one in questions)


def test_sampled_negatives_are_99_items_that_the_person_never_had():
    split = SPLITS["leave-one-out"](shop())
    questions = split.questions["/recommend"]
    sampled = with_sampled_negatives(questions, split)
    assert sampled == with_sampled_negatives(questions, split)
    for one in sampled:
        negatives = set(one.query.candidates) - one.answers
        assert (len(negatives), len(one.query.candidates)) == (99, 100)
        assert negatives.isdisjoint(split.history(one.query))
