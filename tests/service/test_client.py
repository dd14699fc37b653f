import re
from pathlib import Path

import pytest

from genet_core.errors import RequestError
from genet_service import schemas
from genet_service.client import Client, Options, ServiceError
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
    page = (Path(__file__).parents[2] / "docs" / "api.md").read_text()
    example, *_ = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    try:
        exec(example.replace("http://127.0.0.1:8000", sqlite_service.url), {})
    finally:
        client.put_items([{"item_id": "green-tea", "hidden": True}])
    assert re.fullmatch(r"(\w+ \[.*\]\n){3}", capsys.readouterr().out)
