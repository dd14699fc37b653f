import numpy as np
import pytest

from genet_core.query import Event, Query
from genet_training.evaluation.baselines import baselines
from genet_training.evaluation.live_baselines import Trending, live_baselines
from genet_training.evaluation.questions import Arrival, Split
from tests.evaluation.tables import dataset, in_order

TRENDING, RULES = "live trending", "live sequential rules"


def arrival(item, before="", event_type=None):
    return Arrival(("someone", False), Event(item, event_type=event_type), list(before))


def after(history):
    return Query("next", events=[Event(item) for item in history])


def scored(follower, query):
    """The list as (item, score) pairs, rounded past what only breaks ties."""
    [listing] = follower.lists([query])
    return list(zip(listing.item_ids, np.round(listing.scores, 6).tolist(), strict=True))


def test_a_trending_count_halves_with_each_half_life_of_events():
    later = [arrival("a", event_type="dislike"), arrival("n"), arrival("b")]
    split = Split(in_order("u:a v:b w:a"), {}, arrivals=later)
    trending = Trending(split, np.array([0, 1, 0]), half_life=1)
    assert scored(trending, Query()) == [("a", 1.25), ("b", 0.5)]
    trending.hear(later[:1])
    assert scored(trending, Query()) == [("a", 1.25), ("b", 0.5)]
    trending.hear(later[1:])
    assert scored(trending, Query()) == [("b", 1.125), ("n", 0.5), ("a", 0.3125)]


def test_trending_forgets_quickly_only_where_training_shows_that_it_pays():
    def first(items):
        spelt = " ".join(f"u{number}:{item}" for number, item in enumerate(items))
        later = [arrival("surge")] * 60
        trending = live_baselines(Split(in_order(spelt), {}, arrivals=later))[TRENDING].start()
        trending.hear(later)
        return scored(trending, Query())[0][0]

    assert first(f"story{number // 100}" for number in range(4000)) == "surge"
    assert first(f"staple{number % 10}" for number in range(4000)).startswith("staple")


def test_rules_weigh_by_distance_and_add_what_arrives():
    later = [arrival("c", before="a"), arrival("n", before="ad"), arrival("d", "a", "dislike")]
    split = Split(dataset({"u": "abc", "v": "d"}), {}, arrivals=later)
    rules = live_baselines(split)[RULES].start()
    assert scored(rules, after("a")) == [("b", 0.666667), ("c", 0.333333), ("d", 0)]
    assert scored(rules, after("ab")) == [("c", 1.166667), ("d", 0)]
    rules.hear(later)
    assert scored(rules, after("a")) == [("c", 0.5), ("b", 0.333333), ("n", 0.166667), ("d", 0)]


def test_rules_fall_back_on_the_trend():
    later = [arrival("c")] * 3
    rules = live_baselines(Split(in_order("u:a v:b w:b x:c"), {}, arrivals=later))[RULES].start()
    assert rules.lists([after("a")])[0].item_ids == ["b", "c"]
    rules.hear(later)
    assert rules.lists([after("a")])[0].item_ids == ["c", "b"]


@pytest.mark.parametrize("name", [TRENDING, RULES])
def test_a_dislike_in_training_counts_for_nothing(name):
    split = Split(in_order("u:a u:b v:a v:c w:a w:c", disliked={3, 5}), {})
    follower = live_baselines(split)[name].start()
    assert scored(follower, after("a"))[1:] == [("c", 0)]


@pytest.mark.parametrize("name", [TRENDING, RULES])
@pytest.mark.parametrize(("history", "offered"), [("ab", "c"), ("aba", "abc")])
def test_seen_items_are_offered_only_where_people_repeat(name, history, offered):
    follower = live_baselines(Split(dataset({"ann": history, "bob": "c"}), {}))[name].start()
    assert sorted(follower.lists([Query(user_id="ann")])[0].item_ids) == list(offered)


def test_a_baseline_that_hears_nothing_lists_a_latecomer_only_as_the_persons_own():
    split = Split(dataset({"ann": "aa"}), {}, arrivals=[arrival("m"), arrival("n")])
    listings = baselines(split)["popularity"]([after(""), after("n")])
    assert [one.item_ids for one in listings] == [["a"], ["a", "n"]]
