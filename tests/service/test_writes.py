"""Events, items, users and erasure, through two workers and either store."""

import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import pytest


def user(service, user_id):
    return service.http.get(f"/users/{quote(user_id, safe='')}").json()


def test_repeats_stay_and_a_resent_event_counts_once(service, fresh):
    name = fresh()
    events = [{"user_id": name, "item_id": item, "event_id": n} for n, item in enumerate("ABABA")]
    assert service.post("/events", events=events) == {"accepted": 5, "duplicates": 0}
    assert service.post("/events", events=events) == {"accepted": 0, "duplicates": 5}
    for _ in range(2):
        service.post("/sequence/next", user_id=name, item_id="C", event_id="last")
    assert service.history(name) == [*"ABABAC"]


def test_times_mean_one_instant_and_arrival_decides_the_order(service, fresh):
    name, started = fresh(), time.time()
    times = [None, 1617453000, 1617453000000, "2021-04-03T14:30:00+02:00", 3]
    service.post("/events", events=[{"user_id": name, "item_id": 1, "timestamp": t} for t in times])
    arrived, *stored = [event["timestamp"] for event in user(service, name)["history"]]
    assert started <= arrived <= time.time()
    assert stored == [1617453000] * 3 + [None]


def test_one_bad_row_stores_none(service, fresh):
    good = {"user_id": (name := fresh()), "item_id": "i1"}
    reply = service.http.post(
        "/events", json={"events": [good, good | {"timestamp": "03-04-2021"}]}
    )
    assert reply.json()["errors"][0]["field"] == "events.1.timestamp"
    rows = [{"item_id": name}, {"item_id": "i1", "attributes": {"price": "cheap"}}]
    reply = service.http.post("/items", json={"items": rows})
    assert reply.json()["errors"][0]["field"] == "items.1.attributes.price"
    assert {service.http.get(f"/{kind}/{name}").status_code for kind in ("users", "items")} == {404}


def test_a_number_is_the_same_id_as_its_digits(service):
    service.add(42, 9007199254740993)
    service.add("42", "007", "NA", "null")
    assert service.history("42") == ["9007199254740993", "007", "NA", "null"]


@pytest.mark.parametrize("suffix", ["/a/b", "{1}", "\n", " ?#%", "'; --", "<b>é😀"])
def test_any_text_is_an_id_also_in_a_path(service, fresh, suffix):
    plain = fresh()
    odd = plain + suffix
    service.add(plain, "i1")
    service.add(odd, odd)
    service.post("/items", items=[{"item_id": odd}])
    assert service.http.get(f"/items/{quote(odd, safe='')}").json()["item_id"] == odd
    assert [event["item_id"] for event in user(service, odd)["history"]] == [odd]
    assert service.http.delete(f"/users/{quote(odd, safe='')}").status_code == 204
    assert (user(service, odd)["status"], service.history(plain)) == (404, ["i1"])


def test_concurrent_writes_to_one_session_all_count(service, fresh):
    name, session = fresh(), fresh()

    def write(n):
        body = {"session_id": session, "item_id": f"i{n}"}
        path, body = ("/events", {"events": [body]}) if n % 2 else ("/sequence/next", body)
        return service.http.post(path, json=body, headers={"connection": "close"}).status_code

    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(write, range(100))) == {200}
        both = {"user_id": name, "session_id": session}
        list(pool.map(lambda _: service.post("/sequence/next", **both), range(8)))
    assert sorted(service.history(name)) == sorted(f"i{n}" for n in range(100))


@pytest.mark.parametrize("path", ["/events", "/sequence/next"])
def test_a_session_joins_its_user_once(service, fresh, path):
    name, session = fresh(), fresh()
    service.add(name, "i1")
    service.post("/sequence/next", session_id=session, item_id="i2")
    for item in ("i3", "i4"):
        event = {"user_id": name, "session_id": session, "item_id": item}
        service.post(path, **({"events": [event]} if path == "/events" else event))
    assert service.history(name) == ["i1", "i2", "i3", "i4"]


def test_live_events_follow_the_trained_history(service):
    before = user(service, "u20")
    service.add("u20", "i1", event_type="purchase", rating=4)
    after = user(service, "u20")
    assert after["trained"]
    assert after["events"] == before["events"] + 1
    assert after["history"][:-1] == before["history"]
    assert after["history"][-1].items() >= {"live": True, "event_type": "purchase"}.items()


def test_posting_changes_only_the_fields_given(service, fresh):
    item = fresh()
    for row in (
        {"attributes": {"brand": 274, "price": 3, "title": "Tea"}, "hidden": True},
        {"attributes": {"price": 4.5, "title": None}},
    ):
        service.post("/items", items=[{"item_id": item, **row}])
    state = service.http.get(f"/items/{item}").json()
    assert (state["attributes"], state["hidden"]) == ({"brand": ["274"], "price": 4.5}, True)


def test_events_of_an_item_count_once_it_is_posted(service, fresh):
    name, item = fresh(), fresh()
    service.add(name, item)
    for trained in range(30, 55):
        service.add(f"u{trained}", item)
    assert service.post("/recommend", user_id=name)["source"] == "popular"
    service.post("/items", items=[{"item_id": item}])
    assert service.post("/recommend", user_id=name)["source"] == "history"
    state = service.http.get(f"/items/{item}").json()
    assert (state["new"], state["events"]) == (True, 20)


def test_first_events_draw_a_new_item_to_its_company(service, fresh):
    item = fresh()
    service.post("/items", items=[{"item_id": item}])
    company = service.ids("/similar", item_id="i12", k=5, candidates=[f"i{n}" for n in range(240)])
    for _ in range(5):
        service.add(fresh(), *company, item)
    assert set(service.ids("/similar", item_id=item, k=20)) & set(company)


def test_friendship_is_undirected_and_can_end(service, fresh):
    a, b = fresh(), fresh()
    trained = next(f"u{n}" for n in range(60, 90) if user(service, f"u{n}")["friends"])
    former = user(service, trained)["friends"][0]
    service.post("/users", users=[{"user_id": a, "friends": [b, trained, a]}])
    assert user(service, b)["friends"] == [a]
    assert {a, former} <= set(user(service, trained)["friends"])
    assert service.post("/recommend", user_id=a)["source"] == "profile"
    service.post("/users", users=[{"user_id": trained, "friends": []}, {"user_id": a}])
    assert user(service, a)["friends"] == [b]
    assert trained not in user(service, former)["friends"]


def test_a_posted_profile_equals_one_in_the_request(service, fresh):
    name, attributes = fresh(), user(service, "u5")["attributes"]
    service.post("/users", users=[{"user_id": name, "attributes": attributes, "friends": ["u5"]}])
    assert service.ids(user_id=name) == service.ids(attributes=attributes, friends=["u5"])
    assert service.ids(user_id=name) != service.ids()
    service.post("/users", users=[{"user_id": name, "attributes": {"country": "NO"}}])
    assert user(service, name)["attributes"] == {"country": ["NO"]}


def test_erasure_reaches_the_model_and_the_circles(service, fresh):
    gone = next(f"u{n}" for n in range(200, 230) if user(service, f"u{n}")["friends"])
    trained_friend, new_friend = user(service, gone)["friends"][0], fresh()
    service.post("/users", users=[{"user_id": new_friend, "friends": [gone]}])
    service.add(gone, "i1")
    for _ in range(2):
        assert service.http.delete(f"/users/{gone}").status_code == 204
    assert user(service, gone)["status"] == 404
    assert service.ids(user_id=gone) == service.ids(friends=[gone]) == service.ids()
    for friend in (trained_friend, new_friend):
        assert gone not in user(service, friend).get("friends", [])
    service.add(gone, "i2")
    assert service.history(gone) == ["i2"]


def test_a_rating_past_the_scale_is_refused(service, fresh):
    events = [{"user_id": (name := fresh()), "item_id": "i1", "rating": r} for r in (5, 100)]
    reply = service.http.post("/events", json={"events": events})
    assert (reply.status_code, reply.json()["errors"][0]["field"]) == (422, "events.1.rating")
    assert service.http.get(f"/users/{name}").status_code == 404


def test_one_write_gives_an_attribute_a_kind_that_fits_all_its_values(service, fresh):
    name, values = fresh(), {fresh(): 5, fresh(): "heavy"}
    rows = [{"item_id": id_, "attributes": {name: value}} for id_, value in values.items()]
    service.post("/items", items=rows)
    assert [service.ids(filter={name: value}) for value in values.values()] == [[i] for i in values]


def test_of_racing_writes_that_disagree_on_a_kind_none_is_accepted_and_then_dropped(service, fresh):
    def put(item_id, name, value):
        rows = [{"item_id": item_id, "attributes": {name: value}}]
        with service.client() as http:
            return http.post("/items", json={"items": rows}).is_success

    with ThreadPoolExecutor(2) as pool:
        for name in (fresh() for _ in range(10)):
            ids = fresh(), fresh()
            accepted = list(pool.map(put, ids, (name, name), (5, "heavy")))
            found = [service.http.get(f"/items/{id_}").json().get("attributes", {}) for id_ in ids]
            assert [name in attributes for attributes in found] == accepted
            assert accepted[0]


def test_too_many_attribute_names_are_refused_whole(service, fresh):
    names = [{f"{fresh()}": 1 for _ in range(1000)} for _ in range(100)]
    rows = [{"item_id": fresh(), "attributes": attributes} for attributes in names]
    reply = service.http.post("/items", json={"items": rows})
    assert (reply.status_code, "2,000 attribute names" in reply.text) == (422, True)
    assert service.http.get(f"/items/{rows[0]['item_id']}").status_code == 404
    assert len(service.http.get("/model").json()["item_kinds"]) < 100
