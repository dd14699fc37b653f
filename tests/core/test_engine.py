from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from genet_core.catalogue.live_counts import Signals
from genet_core.compiled.vocabulary import Vocabulary
from genet_core.engine import Engine
from genet_core.model.item_table import Stat
from genet_core.query import Event, Query
from genet_core.retrieval.search import exact_searches
from genet_core.retrieval.user_vectors import sample_queries
from tests.synthetic import group_of, item_row, shop

TEA = {
    "category": ["tea", "unheard of"],
    "brand": "brand0",
    "title": "tea set",
    "lat": 40,
    "lon": -74,
}


def walk(*items, kind=None):
    return [Event(f"i{item}", event_type=kind) for item in items]


def groups(listing):
    return [group_of(id_) for id_ in listing.item_ids if id_[0] == "i"]


@pytest.mark.parametrize("route", ["recommend", "next"])
def test_lists_follow_a_strangers_first_events(engine, route):
    for group in (1, 2):
        listing = engine.ask(Query(route, events=walk(group, group + 12), k=5))
        assert (listing.source, groups(listing)) == ("history", [group] * 5)


def test_next_is_the_very_next_item(engine):
    assert engine.ask(Query("next", events=walk(60, 66, 72), k=1)).item_ids == ["i78"]


@pytest.mark.parametrize("route", ["recommend", "next"])
def test_a_trained_user_follows_live_events_at_once(engine, route):
    assert 1 not in groups(engine.ask(Query(route, "u0")))
    assert 1 in groups(engine.ask(Query(route, "u0", walk(1, 7, 13))))


def test_nobody_gets_large_audiences_where_tastes_do_not_change(engine):
    audience = dict(shop().events["item_id"].value_counts().rows())
    listing = engine.ask(Query())
    assert listing.source == "popular"
    assert min(audience[id_] for id_ in listing.item_ids) >= sorted(audience.values())[-40]


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(("bought", "viewed"), [(31, 32), (32, 31), (15, 40), (40, 15)])
def test_a_purchase_outweighs_a_view(engine, order, bought, viewed):
    events = (walk(bought, kind="purchase") + walk(viewed, kind="view"))[::order]
    found = groups(engine.ask(Query(events=events)))
    assert found.count(bought % 6) > found.count(viewed % 6)


@pytest.mark.parametrize("against", [{"event_type": "dislike"}, {"rating": 1}])
def test_a_dislike_pushes_its_item_out_until_it_is_liked_again(engine, against):
    query = Query(user_id="u0", repeats="allow", k=240)
    top = engine.ask(query).item_ids[0]
    disliked = [Event(top, **against)]
    assert top not in engine.ask(replace(query, events=disliked)).item_ids
    assert top in engine.ask(replace(query, events=[*disliked, Event(top)])).item_ids


@pytest.mark.parametrize("user", ["u1", None])
def test_a_dislike_takes_an_earlier_like_back(engine, user):
    liked = engine.users.history(user)[-1].item_id if user else "i1"
    events = [*walk(2, 8, 14), Event(liked), Event(liked, event_type="dislike")]
    query = Query("next", user, events, explain=True)
    listing = engine.ask(query)
    title = engine.catalogue.describe(liked)["attributes"]["title"]
    assert not [reason for reasons in listing.reasons for reason in reasons if title in reason]
    assert groups(listing)[0] == 2
    stale = engine.ask(Query("next", events=walk(*range(10)))).gru_state
    assert engine.ask(replace(query, gru_state=stale)).scores == listing.scores


def test_dislikes_alone_give_the_popular_list_without_them(engine):
    first, *rest = engine.ask(Query(k=11)).item_ids
    listing = engine.ask(Query(events=[Event(first, event_type="dislike")]))
    assert (listing.source, listing.item_ids) == ("popular", rest)


def test_a_profile_gives_a_personal_list_that_yields_to_history(engine):
    friends = ["u1", "u7", "u13"]
    alone = engine.ask(Query(friends=friends))
    assert (alone.source, groups(alone)) == ("profile", [1] * 10)
    later = engine.ask(Query(friends=friends, events=walk(2, 8, 14, 20)))
    assert groups(later).count(2) >= 8
    assert set(groups(engine.ask(Query(attributes={"country": "country1"})))) <= {1, 4}


def test_new_items_reach_those_they_suit(engine):
    for number in range(240, 264):
        attributes = item_row(number, np.random.default_rng(number))
        engine.catalogue.put(attributes.pop("item_id"), attributes)
    for route in ("recommend", "next"):
        lists = engine.answer([Query(route, f"u{n}", k=20) for n in range(300)])
        shown = [
            (n, id_) for n, one in enumerate(lists) for id_ in one.item_ids if int(id_[1:]) >= 240
        ]
        assert len(shown) > 30
        assert np.mean([group_of(id_) == n % 6 for n, id_ in shown]) > 0.95


def test_a_new_item_leads_to_its_kind(engine):
    engine.catalogue.put("new", TEA)
    assert groups(engine.ask(Query("similar", events=[Event("new")]))) == [0] * 10
    assert groups(engine.ask(Query("next", events=[Event("new")], k=5))) == [0] * 5


def test_new_items_take_at_most_every_fourth_place_until_old_ones_run_out(engine):
    twins = [f"twin{n}" for n in range(30)]
    for twin in twins:
        engine.catalogue.put(twin, engine.catalogue.describe("i6")["attributes"])
    for query in (Query(user_id="u0", k=20), Query("similar", events=walk(6), k=20)):
        places = [n for n, id_ in enumerate(engine.ask(query).item_ids) if id_ in twins]
        assert places
        assert all(place >= 4 * rank for rank, place in enumerate(places))
    assert len(engine.ask(Query(user_id="u0", candidates=[*twins, "i1"])).item_ids) == 10


def test_first_events_place_an_item_and_are_kept_until_it_arrives(engine):
    for first in range(3, 60, 6):
        engine.catalogue.observe("blank", [f"i{first}", f"i{first + 6}"])
        engine.catalogue.counts.add(Signals.of([(first, "blank", [f"i{first}", f"i{first + 6}"])]))
    engine.catalogue.put("blank")
    engine.catalogue.put("unmet")
    query = Query(user_id="u3", candidates=["unmet", "blank"])
    assert engine.ask(query).item_ids == ["blank", "unmet"]
    assert groups(engine.ask(Query("similar", events=[Event("blank")], k=5))) == [3] * 5


def test_unknown_items_in_a_sequence_are_passed_over(engine):
    known = engine.ask(Query("next", events=walk(1, 7)))
    assert engine.ask(Query("next", events=walk(999, 1, 998, 7))) == known
    assert engine.ask(Query("next", events=walk(999))).source == "popular"


def test_a_session_far_longer_than_the_window_stays_accurate(engine):
    events = walk(*(step * 6 % 240 + 1 for step in range(9_960)), *range(2, 200, 6))
    assert "i200" in engine.ask(Query("next", events=events, repeats="allow", k=3)).item_ids


@pytest.mark.parametrize("user", ["u5", None])
def test_advancing_event_by_event_equals_a_replay(model, user):
    engine, gru_state, kept = Engine(model), None, 0
    events = walk(*np.random.default_rng(0).integers(240, size=160))
    for count in range(1, len(events)):
        query = Query("next", user, events[:count], repeats="allow")
        advanced, replayed = engine.ask(replace(query, gru_state=gru_state)), engine.ask(query)
        assert replace(advanced, gru_state=None) == replace(replayed, gru_state=None)
        assert advanced.gru_state in (None, replayed.gru_state)
        gru_state, kept = advanced.gru_state or gru_state, kept + bool(advanced.gru_state)
    assert 15 <= kept <= 25


def test_a_memo_of_other_events_is_ignored(engine):
    other = engine.ask(Query("next", events=walk(*range(2, 60, 6)))).gru_state
    query = Query("next", events=walk(*range(1, 70, 6)))
    assert other
    for gru_state in (other, b"short"):
        assert engine.ask(replace(query, gru_state=gru_state)) == engine.ask(query)


def test_a_list_does_not_depend_on_its_batch(engine):
    queries = [
        Query(route, f"u{n}", k=5 + n) for n in range(100) for route in ("recommend", "next")
    ]
    queries += [Query(), Query(friends=["u1"]), Query(user_id="u1", candidates=["i1", "i2"])]
    assert engine.answer(queries) == [engine.ask(query) for query in queries]


def test_an_erased_user_is_a_stranger_and_nobodys_friend(engine):
    assert "u1" in engine.users.friends("u7")
    engine.users.erase("u1")
    assert engine.ask(Query(user_id="u1")) == engine.ask(Query())
    assert engine.ask(Query(friends=["u1"])) == engine.ask(Query())
    assert "u1" not in engine.users.friends("u7")
    assert (engine.users.history("u1"), engine.users.attributes("u1")) == ([], {})


def test_diversity_brings_in_other_groups(engine):
    query = Query(user_id="u0")
    plain, varied = engine.ask(query), engine.ask(replace(query, diversity=1))
    assert varied.item_ids[0] == plain.item_ids[0]
    assert len(set(groups(varied))) > len(set(groups(plain)))


def test_reasons_are_true(engine):
    dataset, checked = shop(), set()
    items = {row["item_id"]: row for row in dataset.items.to_dicts()}
    titled = {row["title"]: row for row in items.values()}
    had = dict(dataset.events.group_by("user_id").agg("item_id").rows())
    pairs = {pair for history in had.values() for pair in pairwise(history)}
    for user in (f"u{n}" for n in range(40)):
        friends = engine.users.friends(user)
        for query in (Query("next", user, explain=True), Query(friends=friends, explain=True)):
            listing = engine.ask(query)
            for id_, reasons in zip(listing.item_ids, listing.reasons, strict=True):
                for alike in ("often", ("near", "same area")):
                    named = [one.split()[-4:] for one in reasons if one.startswith(alike)]
                    assert len(named) < 2 or named[0] != named[1]
                for reason in reasons:
                    words = reason.split()
                    if other := titled.get(" ".join(words[-4:])):
                        assert other["item_id"] in had[user]
                    if words[0] == "same" and words[1] != "area":
                        assert words[2][1:-1] in set(other[words[1]]) & set(items[id_][words[1]])
                    if words[1:4] == ["in", "its", "title,"]:
                        assert all(words[0][1:-1] in it["title"] for it in (other, items[id_]))
                    if reason.startswith("often follows"):
                        assert (other["item_id"], id_) in pairs
                    if words[1:2] == ["friends"]:
                        assert int(words[0]) == sum(id_ in had[friend] for friend in friends) > 1
                    assert not set(words) & set(friends)
                    checked.update(words[:2])
    assert {"same", "follows", "friends"} <= checked


def test_exact_search_in_blocks_equals_a_full_sort(model, retrieval):
    queries = sample_queries(model, "taste", 20)
    scores = queries @ model.vectors("taste").T
    found = np.take_along_axis(scores, exact_searches(model)["taste"](queries, 64), axis=1)
    np.testing.assert_allclose(found, -np.sort(-scores)[:, :64], atol=1e-6)


def test_ids_are_opaque():
    ids = ["7", "007", "a\0b", "ÿ", "日本", "NA", *map(str, range(100, 3000))]
    vocabulary = Vocabulary.of(ids)
    assert vocabulary.rows([*ids, "07", ""]).tolist() == [*range(len(ids)), -1, -1]
    assert vocabulary.ids(np.arange(len(ids))) == ids


def test_a_posted_item_is_as_old_as_its_date_of_release(engine):
    engine.catalogue.put("dated", {"expires": "2031-01-01", "published_at": "1970-04-11"})
    engine.catalogue.put("undated", {"expires": "2031-01-01"})
    records = engine.catalogue.records(engine.catalogue.rows(["dated", "undated"]))
    assert records[:, Stat.RELEASED].tolist() == [100, 0]
