from contextlib import closing

import pytest

from genet_core.errors import RequestError
from genet_core.query import Event, Query
from genet_service.local import Recommender
from genet_service.store.location import open_store
from genet_service.store.model import Arrival, PostedItem
from tests.publishing import publish


@pytest.fixture
def models(shop_model, tmp_path):
    publish(shop_model, tmp_path)
    return tmp_path


def test_each_kind_of_list_without_a_server(models):
    before = set(models.iterdir())
    recommender = Recommender(models)
    listings = [
        recommender.recommend("u1", k=5),
        recommender.recommend(friends=["u1", "u2"], k=5),
        recommender.next(items=["i1", "i2"], k=5),
        recommender.similar("i1", k=5),
        recommender.recommend(k=5),
    ]
    assert [one.source for one in listings] == ["history", "profile", "history", "item", "popular"]
    assert {len(one.item_ids) for one in listings} == {5}
    cheap = recommender.recommend("u1", filter={"price": {"lt": 20}}, with_attributes=True)
    assert max(attributes["price"] for attributes in cheap.attributes) < 20
    assert set(models.iterdir()) == before


@pytest.mark.parametrize(
    ("options", "field"),
    [
        ({"k": 0}, "k"),
        ({"repeats": "nevr"}, "repeats"),
        ({"colour": "red"}, "colour"),
        ({"filter": {"colour": "red"}}, "filter"),
        ({"paginate": True}, "paginate"),
        ({"item_id": "i1"}, "item_id"),
    ],
)
def test_a_bad_option_is_named(models, options, field):
    with pytest.raises(RequestError, match=f"^{field}"):
        Recommender(models).next("u1", **options)


def test_live_state_shows_in_the_next_call(models):
    with closing(open_store(models, None)) as store:
        assert store.backlog() == 0
        with Recommender(models) as recommender:
            first, second, *_ = recommender.recommend("u1", repeats="never").item_ids
            store.put_items([(first, PostedItem({}, hidden=True))])
            store.record([Arrival("u1", None, second)], session_ttl=0)
            store.erase("u2")
            assert {first, second}.isdisjoint(recommender.recommend("u1", repeats="never").item_ids)
            assert recommender.recommend("u2").source == "popular"


def test_a_querys_own_events_follow_the_live_ones(models):
    first, second = Event("i2"), Event("i8")
    (expected,) = Recommender(models).answer([Query("next", "u1", [first, second])])
    with closing(open_store(models, None)) as store:
        store.record([Arrival("u1", None, first.item_id)], session_ttl=0)
    query = Query("next", "u1", [second])
    with Recommender(models) as recommender:
        assert recommender.answer([query, query]) == [expected, expected]
    assert query == Query("next", "u1", [second])
