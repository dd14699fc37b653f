"""The list routes, through two workers and either store."""

import math
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from genet_core.catalogue.live_counts import Signals
from genet_core.engine import Engine
from genet_core.query import Event, Query
from genet_core.serialisation.folder import load_model
from tests.service.processes import PATIENT

ITEMS = [f"i{n}" for n in range(240)]
ASKS = [
    ("/recommend", {"user_id": "u1"}),
    ("/recommend", {}),
    ("/sequence/next", {"user_id": "u1"}),
    ("/sequence/next", {"items": ["i1", "i2"]}),
    ("/similar", {"item_id": "i1"}),
]


@contextmanager
def hidden(service, item_id):
    service.post("/items", items=[{"item_id": item_id, "hidden": True}])
    try:
        yield
    finally:
        service.post("/items", items=[{"item_id": item_id, "hidden": False}])


def on_fresh_connections(service, path, body, times=8):
    """The same request on new connections, which the kernel spreads over the workers."""

    def ask(_):
        reply = service.http.post(path, json=body, headers={"connection": "close"})
        return [item["item_id"] for item in reply.json()["items"]]

    with ThreadPoolExecutor(4) as pool:
        return list(pool.map(ask, range(times)))


def test_a_reply_has_the_fields_of_the_contract(service):
    reply = service.post("/recommend", user_id="u1")
    assert set(reply) == {"items", "source", "degraded", "model_version", "recommendation_id"}
    assert [set(item) for item in reply["items"]] == [{"item_id", "score"}] * 10
    scores = [item["score"] for item in reply["items"]]
    assert scores == sorted(scores, reverse=True)
    assert all(map(math.isfinite, scores))
    assert not reply["degraded"]


@pytest.mark.parametrize(
    ("path", "body", "source"),
    [
        ("/recommend", {"user_id": "u2"}, "history"),
        ("/recommend", {"user_id": "stranger"}, "popular"),
        ("/recommend", {"friends": ["u1", "u2"]}, "profile"),
        ("/recommend", {}, "popular"),
        ("/similar", {"item_id": "i3"}, "item"),
        ("/similar", {"item_id": "unheard of"}, "popular"),
        ("/sequence/next", {"items": ["i1", "unheard of"]}, "history"),
        ("/sequence/next", {"items": ["unheard of"]}, "popular"),
        ("/sequence/next", {"items": []}, "popular"),
        ("/sequence/next", {"items": ["i1", "i2"] * 5000}, "history"),
    ],
)
def test_source_says_what_a_list_rests_on(service, path, body, source):
    reply = service.post(path, **body)
    assert (reply["source"], len(reply["items"])) == (source, 10)


def test_options_reach_the_engine(service):
    assert sorted(service.ids(candidates=["i1", "i2", "i3", "?"], exclude=["i2"])) == ["i1", "i3"]
    assert len(service.ids(k=1000, candidates=ITEMS, user_id="u3", repeats="allow")) == 240
    brand = service.http.get("/items/i5").json()["attributes"]["brand"][0]
    body = {"filter": {"brand": brand}, "with_attributes": True, "explain": True, "diversity": 0.5}
    items = service.post("/recommend", user_id="u3", k=3, **body)["items"]
    assert [item["attributes"]["brand"] for item in items] == [[brand]] * 3
    assert all(isinstance(item["reasons"], list) for item in items)
    place = service.http.get("/items/i5").json()["attributes"]
    assert "i5" in service.ids(near={"lat": place["lat"], "lon": place["lon"], "km": 0.001})


def test_one_event_at_a_time_equals_replaying_them(service, fresh):
    session, items = fresh(), ITEMS[10:40]
    for length, item in enumerate(items, 1):
        stepped = service.post("/sequence/next", session_id=session, item_id=item, candidates=ITEMS)
        if length % 10 == 0:
            events = [{"session_id": (other := fresh()), "item_id": items[0]}]
            events += [{"session_id": other, "item_id": item} for item in items[1:length]]
            service.post("/events", events=events)
            replayed = service.ids("/sequence/next", session_id=other, candidates=ITEMS)
            assert len({item["item_id"] for item in stepped["items"]} & set(replayed)) >= 9


def test_the_service_answers_as_the_engine_does(new_service, shop_model):
    events = [Event(f"i{n}", 1.7e9 + n, "view", None) for n in (4, 9, 4, 30)]
    engine, ids = Engine(load_model(shop_model)), [event.item_id for event in events]
    engine.catalogue.counts.add(Signals.of([(1, id_, ids[:n]) for n, id_ in enumerate(ids)]))
    with new_service(*PATIENT) as service:
        for event in events:
            service.post("/events", events=[{"user_id": "ann", **event._asdict()}])
            service.post("/sequence/next", user_id="ann")
        for path, route in (("/recommend", "recommend"), ("/sequence/next", "next")):
            expected = engine.ask(Query(route, events=events, candidates=ITEMS))
            assert service.ids(path, user_id="ann", candidates=ITEMS) == expected.item_ids


def test_opposite_events_give_different_lists_at_once(service, fresh):
    one, other = fresh(), fresh()
    service.add(one, *service.ids("/similar", item_id="i0", k=5))
    far = service.ids("/similar", item_id="i0", k=240, candidates=ITEMS)[-1]
    service.add(other, *service.ids("/similar", item_id=far, k=5))
    assert len(set(service.ids(user_id=one)) & set(service.ids(user_id=other))) < 5


def test_never_holds_for_a_whole_long_history(service, fresh):
    user, popular = fresh(), service.ids(k=3)
    service.add(user, *popular)
    for _ in range(3):
        service.add(user, *["i100"] * 1000)
    for path in ("/recommend", "/sequence/next"):
        listed = service.ids(path, user_id=user, repeats="never", k=1000, candidates=ITEMS)
        assert set(listed) == set(ITEMS) - {*popular, "i100"}
    body = {
        "user_id": user,
        "item_id": "i101",
        "repeats": "never",
        "candidates": [*popular, "i102"],
    }
    assert service.ids("/sequence/next", **body) == ["i102"]
    assert service.history(user).count("i101") == 1


@pytest.mark.parametrize(("path", "body"), ASKS)
def test_a_hidden_item_is_gone_from_every_worker(service, path, body):
    top = service.ids(path, **body)[0]
    with hidden(service, top):
        for listed in on_fresh_connections(service, path, body):
            assert top not in listed
            assert len(listed) == 10
    assert service.ids(path, **body)[0] == top


def test_a_posted_item_is_listed_by_every_worker_on_the_next_request(service, fresh):
    item, tag = fresh(), fresh()
    attributes = service.http.get("/items/i7").json()["attributes"] | {"batch": tag}
    service.post("/items", items=[{"item_id": item, "attributes": attributes}])
    body = {"user_id": "u4", "filter": {"batch": tag}}
    assert on_fresh_connections(service, "/recommend", body) == [[item]] * 8
    assert "i7" in service.ids("/similar", item_id=item, k=40)


def test_a_bad_filter_fails_only_its_own_request(service):
    def status(n):
        return service.http.post("/recommend", json={"filter": {"brnd": "x"}} if n % 2 else {})

    with ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(status, range(32)))
    assert [reply.status_code for reply in replies] == [200, 422] * 16
    assert replies[1].json()["errors"][0]["field"] == "filter.brnd"
    assert "brand" in replies[1].json()["detail"]


def test_a_refused_request_records_nothing(service, fresh):
    user = fresh()
    for rules in ({"filter": {"brnd": "x"}}, {"paginate": True, "k": 0}):
        body = {"user_id": user, "item_id": "i1", **rules}
        assert service.http.post("/sequence/next", json=body).status_code == 422
    assert service.http.get(f"/users/{user}").status_code == 404


def test_recommend_reads_a_session_and_writes_nothing(service, fresh):
    user, session = fresh(), fresh()
    service.post("/sequence/next", session_id=session, item_id="i1")
    reply = service.post("/recommend", user_id=user, session_id=session)
    assert reply["source"] == "history"
    assert service.http.get(f"/users/{user}").status_code == 404


def test_event_types_count(service, fresh):
    buyer, viewer, critic = fresh(), fresh(), fresh()
    tea, tools = ITEMS[0:24:6], ITEMS[1:25:6]
    for name, kinds in ((buyer, ("purchase", "view")), (viewer, ("view", "purchase"))):
        for pair in zip(tea, tools, strict=True):
            for item, kind in zip(pair, kinds, strict=True):
                service.add(name, item, event_type=kind)
    more_tea = {n: len(set(service.ids(user_id=n, k=30)) & {*ITEMS[::6]}) for n in (buyer, viewer)}
    assert more_tea[buyer] > more_tea[viewer]
    service.add(critic, top := service.ids()[0], event_type="dislike")
    assert top not in service.ids(user_id=critic, repeats="allow")


def test_a_seller_is_not_shown_their_own_listings(service):
    body = {"filter": {"seller": {"ne": "seller1"}}, "with_attributes": True, "k": 100}
    items = service.post("/recommend", user_id="u1", **body)["items"]
    assert len(items) == 100
    assert ["seller1"] not in [item["attributes"].get("seller") for item in items]
