"""Nested fields, the same in JSON and in Parquet, and the exports that have them."""

import json

import pyarrow as pa
import pytest

from genet_core.errors import DataError
from tests.data.saving import json_lines, parquet

TIME, ISO = 1616697000.0, "2021-03-25T18:30:00.000Z"
SAVERS = {
    "jsonl": json_lines,
    "json": lambda objects: json.dumps(objects, indent=1),
    "parquet": lambda objects: parquet(pa.Table.from_struct_array(pa.array(objects))),
}
MUG = {
    "id": "a",
    "maker": {"name": "Loom", "address": {"Country": "PT"}},
    "offer": {"price": 9.5},
    "variants": [{"colour": "red", "sizes": ["S", "M"]}, {"colour": "blue", "sizes": ["L"]}],
}


@pytest.fixture(params=SAVERS)
def saved(request, reading):
    def read(table, objects, toml=""):
        files = {f"{table}_{request.param}": SAVERS[request.param](objects)}
        return reading(**files, genet_toml=toml).dataset

    return read


def rows(dataset, *more):
    return sorted(dataset.events.select("user_id", "item_id", *more).rows())


def test_segment(saved):
    def call(user, event, **properties):
        visit = {"userId": user, "anonymousId": "s1", "timestamp": ISO}
        return visit | {"event": event, "properties": properties}

    lines = [{"product_id": "b", "quantity": 2}, {"product_id": "c"}]
    calls = [
        call(None, "Product Viewed", product_id="a", quantity=1),
        call("u", None, path="/basket"),
        call("u", "Order Completed", products=lines),
    ]
    assert rows(saved("interactions", calls), "event_type", "quantity", "timestamp") == [
        ("u", "a", "Product Viewed", 1.0, TIME),
        ("u", "b", "Order Completed", 2.0, TIME),
        ("u", "c", "Order Completed", None, TIME),
    ]


def test_ga4_gives_an_event_for_each_item(saved):
    def row(name, *items):
        visit = {"user_id": None, "user_pseudo_id": "12.340", "event_timestamp": int(TIME * 1e6)}
        parameters = [{"key": "page", "value": {"string_value": "/"}}]
        return visit | {"event_name": name, "event_params": parameters, "items": list(items)}

    bought = [{"item_id": "a"}, {"item_id": "b", "quantity": 3}]
    dataset = saved(
        "interactions",
        [row("page_view"), row("promotion", {"item_id": "(not set)"}), row("purchase", *bought)],
    )
    assert rows(dataset, "event_type", "quantity", "timestamp", "anonymous") == [
        ("12.340", "a", "purchase", None, TIME, True),
        ("12.340", "b", "purchase", 3.0, TIME, True),
    ]


@pytest.mark.parametrize(
    "event",
    [
        {"domain_userid": "u", "ti_sku": "a", "derived_tstamp": ISO, "event": "like"},
        {"USER_ID": "u", "ITEM_ID": "a", "TIMESTAMP": TIME, "EVENT_TYPE": "like"},
        {"userId": "u", "eventList": [{"itemId": "a", "sentAt": TIME, "eventType": "like"}]},
        {"UserId": "u", "ItemId": "a", "Timestamp": ISO, "FeedbackType": "like"},
        {"user": {"id": "u"}, "product": {"id": "a"}, "event": {"time": ISO, "type": "like"}},
    ],
    ids=["Snowplow", "Personalize's data set", "Personalize's events", "Gorse", "objects"],
)
def test_other_exports(saved, event):
    dataset = saved("interactions", [event])
    assert rows(dataset, "timestamp", "event_type") == [("u", "a", TIME, "like")]


def test_a_nested_field_never_displaces_or_adds_to_flat_columns(saved):
    nested = {"user": {"id": "x"}, "item": {"id": "y"}, "properties": {"quantity": -1}}
    flat = {"customer_id": "u", "sku": "a"}
    assert rows(saved("interactions", [nested | flat]), "quantity") == [("u", "a", None)]
    toml = "interactions.columns = { item_id = 'item.id' }"
    assert rows(saved("interactions", [{"item_id": "b"} | nested], toml)) == [("x", "y")]


def test_attributes_go_by_dotted_names(saved):
    assert saved("items", [MUG, {"id": "b"}]).items.to_dict(as_series=False) == {
        "item_id": ["a", "b"],
        "maker.name": [["Loom"], None],
        "maker.address.Country": [["PT"], None],
        "offer.price": [9.5, None],
        "variants.colour": [["red", "blue"], None],
        "variants.sizes": [["S", "M", "L"], None],
    }


@pytest.mark.parametrize(
    ("toml", "names"),
    [
        ("ignore = ['maker', 'variants.sizes']", ["offer.price", "variants.colour"]),
        ("attributes = ['maker.address', 'offer.price']", ["maker.address.Country", "offer.price"]),
        ("columns.price = 'offer.price'\nignore = ['maker', 'variants']", ["price"]),
    ],
)
def test_settings_name_a_field_or_a_whole_object(saved, toml, names):
    assert saved("items", [MUG], f"[items]\n{toml}").items.columns[1:] == names


def test_an_object_that_is_keyed_by_data_gives_no_attributes(saved):
    item = {"id": "a", "price": 2, "stock": {f"shop{number}": 1 for number in range(101)}}
    assert saved("items", [item]).items.columns == ["item_id", "price"]


def test_an_array_of_ids_gives_a_row_for_each(saved):
    social = saved("social", [{"user_id": 1, "friend_id": [2, 3]}]).social
    assert social.rows() == [("1", "2"), ("1", "3")]


def test_a_field_that_is_sometimes_an_object_keeps_both(reading):
    objects = [{"id": "a", "brand": "Loom"}, {"id": "b", "brand": {"name": "Brim"}}]
    items = reading(items_jsonl=json_lines(objects)).dataset.items
    assert items.rows() == [("a", ["Loom"], None), ("b", None, ["Brim"])]


def test_a_fault_in_an_array_names_the_line_of_its_object(reading):
    orders = [[{"item_id": "a"}] * 3, [], [{"item_id": "b", "quantity": "few"}]]
    with pytest.raises(DataError, match="line 3: quantity 'few'"):
        reading(interactions_jsonl=json_lines({"user_id": 1, "items": it} for it in orders))
