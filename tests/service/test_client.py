import re
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

from genet_core.errors import RequestError
from genet_service import schemas
from genet_service.client import Client, Options, ServiceError
from genet_service.fields import MAX_ROWS
from genet_service.splitting import parts
from tests.service.processes import free_port


@pytest.fixture
def client(sqlite_service):
    with Client(sqlite_service.url) as client:
        yield client


def ids(reply):
    return [item.item_id for item in reply.items]


def test_the_options_are_the_schemas():
    assert set(Options.__annotations__) == set(schemas.ListOptions.model_fields)


def test_lists_equal_those_of_plain_http(client, sqlite_service):
    rules = {"k": 4, "filter": {"price": {"lt": 60}}, "near": {"lat": 41, "lon": -74, "km": 200}}
    stranger = {"attributes": {"country": "country1"}, "friends": ["u1", "u7"]}
    plain = sqlite_service.ids
    assert ids(client.recommend("u1", **rules)) == plain(user_id="u1", **rules)
    assert ids(client.recommend(**stranger)) == plain(**stranger)
    assert ids(client.next(items=["i1", "i7"])) == plain("/sequence/next", items=["i1", "i7"])
    assert ids(client.similar("i3", **rules)) == plain("/similar", item_id="i3", **rules)


def test_an_empty_list_is_not_taken_for_an_absent_one(client):
    assert ids(client.recommend("u1", candidates=[])) == []
    assert client.next(items=[]).source == "popular"


def test_writes_are_read_back(client, fresh):
    user, item = fresh(), fresh()
    client.put_items([schemas.ItemRow(item_id=item, attributes={"price": 3}, hidden=True)])
    client.put_items([{"item_id": item, "attributes": {"price": None, "brand": "Acme"}}])
    client.put_users([{"user_id": user, "attributes": {"country": ["NO"]}}])
    event = schemas.EventRow(user_id=user, item_id="i1", event_id="once")
    assert client.add_events([event, event]) == schemas.WriteReply(accepted=1, duplicates=1)
    version = client.next(user, item_id="i2").model_version
    assert (client.item(item).attributes, client.item(item).hidden) == ({"brand": ["Acme"]}, True)
    assert [event.item_id for event in client.user(user).history] == ["i1", "i2"]
    assert client.user(user, limit=1).attributes == {"country": ["NO"]}
    assert client.model().version == version


@pytest.mark.parametrize("user", [".", "..", "../model", "a/b?c#d", "100%", "%2F", "é \n"])
def test_any_id_reaches_its_own_user(client, user):
    client.add_events([{"user_id": user, "item_id": "i1"}])
    assert client.user(user).user_id == user
    client.erase_user(user)
    with pytest.raises(ServiceError, match="no such user") as raised:
        client.user(user)
    assert raised.value.status == 404


@pytest.mark.parametrize(
    ("options", "field"),
    [({"k": 5000}, "k"), ({"kk": 1}, "kk"), ({"filter": {"colour_of_sky": "red"}}, "filter")],
)
def test_a_bad_request_names_its_field(client, options, field):
    with pytest.raises(RequestError) as raised:
        client.recommend("u1", **options)
    assert raised.value.field.startswith(field)


def test_no_answer_has_no_status():
    with Client(f"http://127.0.0.1:{free_port()}") as client, pytest.raises(ServiceError) as raised:
        client.model()
    assert raised.value.status is None


def test_the_documented_example_runs(client, sqlite_service, capsys):
    page = (Path(__file__).parents[2] / "docs" / "python.md").read_text()
    *_, example = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    try:
        exec(example.replace("http://127.0.0.1:8000", sqlite_service.url), {})
    finally:
        client.put_items([{"item_id": "green-tea", "hidden": True}])
    assert re.fullmatch(r"(\w+ \[.*\]\n){3}", capsys.readouterr().out)


@pytest.mark.parametrize("library", [pd, pl])
def test_frames_are_written_in_parts_whatever_their_types(client, fresh, library):
    user, item, count = fresh(), fresh(), 2 * MAX_ROWS + 1
    events = {
        "user_id": [user] * count,
        "item_id": np.arange(count, dtype=float),
        "timestamp": [datetime(2024, 1, 1, tzinfo=UTC)] * count,
        "event_type": ["tap"] + [None] * (count - 1),
        "rating": [np.nan] * (count - 1) + [4.0],
    }
    reply = client.add_events(library.DataFrame(events))
    assert (reply.accepted, reply.unknown_types) == (count, ["tap"])
    history = client.user(user, limit=count).history
    assert [event.item_id for event in history] == [str(n) for n in range(count)]
    assert (history[-1].timestamp, history[-1].rating) == (1704067200, 4)
    row = {"item_id": [item], "hidden": [True], "price": [np.nan], "category": [["tea", "toys"]]}
    client.put_items([{"item_id": item, "attributes": {"price": np.float32(2)}}])
    client.put_items(library.DataFrame(row))
    assert client.item(item).attributes == {"price": 2, "category": ["tea", "toys"]}


def test_parts_keep_to_every_limit():
    wordy = {"item_id": "a", "attributes": {"title": "é" * 90_000}}
    tagged = {"item_id": "a", "attributes": {"tags": [1] * 1000}}
    popular = {"user_id": "a", "friends": list(range(10_000))}
    assert [len(part) for part in parts("items", schemas.ItemRow, [wordy] * 50)] == [46, 4]
    assert [len(part) for part in parts("items", schemas.ItemRow, [tagged] * 500)] == [497, 3]
    assert [len(part) for part in parts("users", schemas.UserRow, [popular] * 11)] == [10, 1]


def test_an_error_in_a_large_write_names_its_row_and_what_was_stored(client, fresh):
    rows = [{"user_id": (user := fresh()), "item_id": "unheard of"}] * 1500
    with pytest.raises(RequestError) as raised:
        client.add_events([*rows, {"user_id": user}])
    assert raised.value.field == "events.1500.item_id"
    with pytest.raises(RequestError, match="first 1,000 rows were stored") as raised:
        client.add_events([*rows, rows[0] | {"rating": 99}])
    assert (raised.value.field, client.user(user).events) == ("events.1500.rating", 1000)
