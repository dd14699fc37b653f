"""Events and dates mean over HTTP what they mean in files."""

from contextlib import closing

import pytest

from genet_core.registry.versions import Versions
from genet_service.archive.archiving import everything_sent
from genet_service.archive.opening import open_served
from genet_service.runtime.baskets import unsorted
from genet_service.store.model import IMPRESSIONS_CAP, Arrival
from tests.service.processes import PATIENT, Service


def user(service, user_id):
    return service.http.get(f"/users/{user_id}", params={"limit": 10_000})


def test_impressions_are_kept_apart_bounded_and_erased(service, fresh):
    name = fresh()
    service.add(name, "i1")
    before = service.post("/recommend", user_id=name, timestamp=2e9)["items"]
    service.add(name, *["i84"] * IMPRESSIONS_CAP, event_type="impression")
    for duplicates in (0, 1):
        reply = service.add(name, "i85", event_type="view_item_list", event_id="once")
        assert reply == {"accepted": 1 - duplicates, "duplicates": duplicates}
    found = user(service, name).json()
    assert [event["item_id"] for event in found["history"]] == ["i1"]
    assert [one["item_id"] for one in found["impressions"]] == ["i84"] * 999 + ["i85"]
    assert service.post("/recommend", user_id=name, timestamp=2e9)["items"] == before
    service.http.delete(f"/users/{name}")
    assert user(service, name).status_code == 404


def test_an_unknown_type_is_kept_named_and_counts_for_nothing(service, fresh):
    name = fresh()
    assert service.add(name, "i1", event_type="Tap")["unknown_types"] == ["Tap"]
    assert service.history(name) == ["i1"]
    assert service.post("/recommend", user_id=name)["source"] == "popular"


def test_a_quantity_moves_with_its_session_and_a_negative_one_is_a_return(service, fresh):
    name, session = fresh(), fresh()
    service.post("/events", events=[{"session_id": session, "item_id": "i1", "quantity": 3}])
    service.add(name, "i1", session_id=session, quantity=-3)
    assert [event["quantity"] for event in user(service, name).json()["history"]] == [3, -3]
    assert service.ids(user_id=name, repeats="allow").count("i1") == 0


def test_an_impression_or_an_event_against_is_no_click(sqlite_service, fresh):
    led_by = {"recommendation_id": sqlite_service.post("/recommend")["recommendation_id"]}
    before = sqlite_service.metric("genet_clicks_total")
    for event_type in ("impression", "dislike", "unlike", "click"):
        sqlite_service.add(fresh(), "i1", event_type=event_type, **led_by)
    assert sqlite_service.metric("genet_clicks_total") == before + 1


@pytest.fixture
def alone(models):
    with Service(models, *PATIENT) as service:
        yield service


def test_amounts_reach_the_archive_and_impressions_move_nobodys_list(alone):
    before = alone.ids("/trending"), alone.ids()
    shown = [{"user_id": n, "item_id": "i84", "event_type": "impression"} for n in range(500)]
    alone.post("/events", events=shown)
    assert (alone.ids("/trending"), alone.ids()) == before
    sale = {"quantity": 2, "value": 19.9, "recommendation_id": "list-1"}
    alone.post("/events", events=[{"session_id": "visit", "item_id": "i1", **sale}])
    alone.add("ann", "i2", session_id="visit", value=5)
    with closing(open_served(Versions(alone.models), None, None)) as keeper:
        events = everything_sent(keeper).events.select("user_id", "item_id", *sale)
    assert events.rows() == [("ann", "i1", 2, 19.9, "list-1"), ("ann", "i2", None, 5, None)]


def test_dates_filter_by_the_lists_time(alone):
    dates = {"old": "2024-01-01", "new": "2024-03-01T12:00:00+02:00", "soon": "2024-03-09"}
    rows = [{"item_id": id_, "attributes": {"added": at}} for id_, at in dates.items()]
    alone.post("/items", items=rows)
    assert alone.http.get("/model").json()["item_kinds"]["added"] == "date"
    assert alone.http.get("/items/old").json()["attributes"] == {"added": "2024-01-01"}

    def passing(condition, **options):
        return set(alone.ids(filter={"added": condition}, **options))

    week = {"gte": "now-7d", "lte": "now"}
    assert passing(week, timestamp="2024-03-05") == {"new"}
    assert passing(week, timestamp="2024-03-10") == {"soon"}
    assert passing({"lt": "2024-03-01T10:00:00Z"}) == passing("2024-01-01") == {"old"}
    alone.add("ann", "i1", timestamp="2024-03-02")
    assert passing(week) == {"new"}
    (found,) = alone.post("/recommend", candidates=["new"], with_attributes=True)["items"]
    assert found["attributes"] == {"added": "2024-03-01T10:00:00Z"}
    for path, body in (
        ("/recommend", {"filter": {"added": {"gte": "now-7x"}}}),
        ("/items", {"items": [{"item_id": "old", "attributes": {"added": "soon"}}]}),
    ):
        reply = alone.http.post(path, json=body)
        assert (reply.status_code, "added" in reply.json()["errors"][0]["field"]) == (422, True)


@pytest.mark.parametrize(("items", "share"), [("abc", 0.5), ("cba", 0.5), ("acb", 1)])
def test_live_counts_learn_no_order_from_a_sorted_basket(items, share):
    events = [
        (Arrival(f"u{n}", None, item, 1.7e9), at, ["x", *items[:at]])
        for n in range(400)
        for at, item in enumerate(items)
    ]
    counted = list(unsorted(events))
    assert {before[0] for _, _, before in counted} == {"x"}
    in_order = sum(event.item_id == items[1] and items[0] in before for event, _, before in counted)
    assert in_order / 400 == pytest.approx(share, abs=0.07)
