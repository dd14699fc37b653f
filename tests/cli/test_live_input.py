"""Whatever the service accepts is served the same after a restart, a refill and a training."""

import random
import shutil
import time
from collections import Counter
from contextlib import ExitStack, closing
from urllib.parse import quote

import pytest

from genet_core.registry.versions import Versions
from genet_core.serialisation.folder import load_model
from genet_service.store import backend
from genet_service.store.location import open_store
from genet_service.store.model import SHARED, Arrival, PostedItem
from tests.cli.running import BRIEFLY, genet
from tests.publishing import publish
from tests.service.processes import PATIENT, RedisServer, Service, until

ODD = ["*", "^b.*$", "a\x1fb", "\0", 'é"\\\n😀', "{x}", " ", "007", "null", "x" * 256]
NAMES = [
    *ODD,
    "item_id",
    "user_id",
    "id",
    "hidden",
    "title",
    "brand",
    "price",
    "lat",
    "lon",
    "size",
]
VALUES = [
    *(None, "", [], True, "XL", "5", "a|b", "nan", ["p", 1, False], [""], "word " * 500, *ODD[:5]),
    *(0, 42, -7.5, 89.0, 1e308, -1e308, 5e-324, 2**63 - 1),
]
TIMES = [
    None,
    None,
    0,
    17,
    1e8,
    1.7e9,
    1.7e12,
    "1900-01-01",
    "2199-12-31",
    "2021-04-03T12:30+05:30",
]
RATINGS = [None, None, None, -1e6, 0, 1e-300, 1, 4.5, 5, 5.01, 100]
USERS, ITEMS = ["u1", "u2", "u3", "ann", *ODD], ["i1", "i2", "i3", "fresh", *ODD]


def some_write(draw):
    def attributes():
        return {name: draw.choice(VALUES) for name in draw.sample(NAMES, draw.randrange(3))}

    def event():
        owners = draw.choice([["user_id"], ["user_id"], ["session_id"], ["user_id", "session_id"]])
        return {owner: draw.choice(USERS) for owner in owners} | {
            "item_id": draw.choice([*ITEMS, "never-posted"]),
            "timestamp": draw.choice(TIMES),
            "event_type": draw.choice([None, "view", "PURCHASE", "dislike", *ODD[:3]]),
            "rating": draw.choice(RATINGS),
            "event_id": draw.choice([None, None, "1", "2"]),
        }

    def item():
        hidden = draw.choice([None] * 8 + [False, True])
        return {"item_id": draw.choice(ITEMS), "attributes": attributes(), "hidden": hidden}

    def user():
        friends = draw.choice([None, draw.sample(USERS, draw.randrange(3))])
        return {"user_id": draw.choice(USERS), "attributes": attributes(), "friends": friends}

    table, row = draw.choice([("events", event), ("items", item), ("users", user)])
    return f"/{table}", {table: [row() for _ in range(draw.randrange(1, 4))]}


def write_at_random(service, seed):
    draw, statuses = random.Random(seed), Counter()
    for step in range(150):
        path, body = some_write(draw)
        statuses[service.http.post(path, json=body).status_code] += 1
        if step % 40 == 39:
            service.http.delete(f"/users/{quote(draw.choice(USERS), '')}").raise_for_status()
    assert statuses.keys() == {200, 422}
    assert statuses[200] > 90


def state_of(service):
    """Training puts a history in time order, and learns no event of an unknown type."""
    state = {}
    for id_ in ITEMS:
        item = service.http.get(f"/items/{quote(id_, '')}").json()
        state["item", id_] = item.get("attributes", {}), item.get("hidden", False)
    for id_ in USERS:
        user = service.http.get(f"/users/{quote(id_, '')}", params={"limit": 10_000}).json()
        known = (event for event in user.get("history", []) if event["event_type"] not in ODD)
        history = sorted(event["item_id"] for event in known)
        state["user", id_] = user.get("attributes", {}), sorted(user.get("friends", [])), history
    model = service.http.get("/model").json()
    return state | {side: model[side] for side in ("item_kinds", "user_kinds")}


def train_and_follow(service, *arguments):
    genet("train", *arguments, "--models", service.models, *BRIEFLY)
    version = Versions(service.models).current()
    until(lambda: service.post("/recommend")["model_version"] == version)
    return load_model(Versions(service.models).open().folder)


@pytest.mark.parametrize(("store", "seed"), [("sqlite", 1), ("redis", 2)])
def test_accepted_writes_outlast_restart_refill_and_training(
    shop_model, shop_data, tmp_path, store, seed
):
    publish(shop_model, models := tmp_path / "models")
    with ExitStack() as stack:
        redis = stack.enter_context(RedisServer(tmp_path)) if store == "redis" else None
        options = ("--redis", redis.url) if redis else ()
        with Service(models, *options, *PATIENT) as service:
            write_at_random(service, seed)
            state = state_of(service)
        with Service(models, *options, *PATIENT) as service:
            assert state_of(service) == state
            train_and_follow(service, shop_data, *options)
            assert state_of(service) == state
            assert all(service.ids(user_id=user_id) for user_id in USERS)
        redis.client.flushall() if redis else (models / "live.sqlite").unlink()
        Versions(models).rollback()
        with Service(models, *options, *PATIENT) as service:
            assert state_of(service) == state


def test_day_one_serves_a_catalogue_and_then_trains_on_what_was_sent(shop_data, tmp_path):
    (data := tmp_path / "data").mkdir()
    shutil.copy(shop_data / "items.csv", data)
    assert "rows of items: 240" in genet("check", data)
    genet("train", data, "--models", tmp_path / "models", *BRIEFLY)
    with Service(tmp_path / "models", *PATIENT) as service:
        assert service.post("/similar", item_id="i1")["source"] == "item"
        for user_id in "abc":
            service.add(user_id, "i1", "i2")
        assert set(service.ids(k=2)) == {"i1", "i2"}
        model = train_and_follow(service, data)
        assert (service.history("a"), set(service.ids(k=2))) == (["i1", "i2"], {"i1", "i2"})
    assert model.counts.periods[-1] == pytest.approx(time.time(), abs=600)


def test_a_store_that_holds_what_is_now_refused_serves_and_trains(shop_model, shop_data, tmp_path):
    """The store is stamped as format 1 stamped it, and its attributes have no kinds."""
    publish(shop_model, models := tmp_path / "models")
    many = {f"name{n}": n for n in range(100_000)}
    items = {"odd": {"item_id": "x", "*": 1, "size": "XL"}, "i1": {"size": 42}, "wide": many}
    with closing(open_store(models, None)) as store:
        store.guard.execute([backend.merge(SHARED, "store", {"format": 1, "identity": "old"})])
        store.put_items([(id_, PostedItem(attributes)) for id_, attributes in items.items()])
        store.record([Arrival("u1", None, "i1", 7.2e9, rating=100.0)], session_ttl=0)
    with Service(models, *PATIENT) as service:
        assert service.ids(filter={"size": "XL"}) == ["odd"]
        assert service.workers()[0].memory_info().rss < 600 * 2**20
        model = train_and_follow(service, shop_data)
        assert service.ids(filter={"size": "XL"}) == service.ids(filter={"item_id": "x"}) == ["odd"]
    assert model.metadata.feedback.top_rating == 5
    assert model.counts.periods[-1] < time.time()
