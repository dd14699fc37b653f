"""Rules against brute force, over a catalogue that keeps changing."""

import math
import operator
import random

import faiss
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from genet_core.engine import Engine
from genet_core.errors import RequestError
from genet_core.model.item_table import SPACES
from genet_core.query import Event, Near, Query
from tests.synthetic import GROUPS, STYLES, shop

ORDERINGS = {"gt": operator.gt, "gte": operator.ge, "lt": operator.lt, "lte": operator.le}


def passes(attributes, conditions):
    def holds(value, test, operand):
        if test in ORDERINGS:
            return value is not None and ORDERINGS[test](value, operand)
        held = set(value if isinstance(value, list) else [value])
        wanted = set(operand if isinstance(operand, list) else [operand])
        if test == "all":
            return wanted <= held
        return bool(wanted & held) == (test in ("eq", "in"))

    return all(
        holds(attributes.get(name), test, operand) and (name != "price" or name in attributes)
        for name, tests in conditions.items()
        for test, operand in tests.items()
    )


def km_between(attributes, near):
    if "lat" not in attributes:
        return math.inf
    lat, other = math.radians(attributes["lat"]), math.radians(near.lat)
    turn = math.cos(math.radians(attributes["lon"] - near.lon))
    return 6371.0088 * math.acos(
        math.sin(lat) * math.sin(other) + math.cos(lat) * math.cos(other) * turn
    )


def some_filter(chance):
    labels = chance.sample(GROUPS + STYLES + ("unheard",), 2)
    options = {
        "category": chance.choice(
            [
                {"eq": labels[0]},
                {"ne": labels[0]},
                {"in": labels},
                {"not_in": labels},
                {"all": labels},
            ]
        ),
        "seller": {"ne": f"seller{chance.randrange(7)}"},
        "price": {chance.choice([*ORDERINGS, "ne", "eq"]): chance.choice([10.0, 50.0, 90.0])},
    }
    return {name: options[name] for name in chance.sample(sorted(options), chance.randrange(3))}


def some_change(chance):
    options = {
        "category": chance.choice([chance.sample(GROUPS + STYLES, 2), None]),
        "price": chance.choice([10.0, 50.0, 77.5, None]),
        "seller": [f"seller{chance.randrange(7)}"],
    }
    return {name: options[name] for name in chance.sample(sorted(options), chance.randrange(4))}


def poor_index(vectors):
    """An approximate index that misses most items, and pads with -1."""
    index = faiss.index_factory(vectors.shape[1], "IVF6,Flat", faiss.METRIC_INNER_PRODUCT)
    index.train(np.ascontiguousarray(vectors))
    index.add(np.ascontiguousarray(vectors))
    return lambda queries, depth: index.search(queries, depth)[1]


@pytest.mark.parametrize("approximate", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_a_list_holds_min_k_eligible_items_best_first(model, retrieval, approximate, seed):
    searches = (
        {space: poor_index(model.vectors(space)) for space in SPACES} if approximate else None
    )
    engine, chance, hidden = Engine(model, searches), random.Random(seed), set()
    items = {row.pop("item_id"): row for row in shop().items.to_dicts()}
    for _ in range(150):
        id_, change, hide = f"i{chance.randrange(280)}", some_change(chance), chance.random() < 0.2
        engine.catalogue.put(id_, change, hide)
        items[id_] = {k: v for k, v in (items.get(id_, {}) | change).items() if v is not None}
        hidden = hidden | {id_} if hide else hidden - {id_}
        query = some_query(chance, sorted(items))
        seen = {
            event.item_id for event in (*engine.users.history(query.user_id or ""), *query.events)
        }
        banned = seen if query.repeats != "allow" or query.route == "similar" else set()
        eligible = {
            id_
            for id_ in (items if query.candidates is None else set(query.candidates) & set(items))
            if passes(items[id_], query.filter)
            and (query.near is None or km_between(items[id_], query.near) <= query.near.km)
        } - {*hidden, *banned, *query.exclude}
        listing = engine.ask(query)
        assert len(set(listing.item_ids)) == len(listing.item_ids) == min(query.k, len(eligible))
        assert set(listing.item_ids) <= eligible
        assert listing.scores == sorted(listing.scores, reverse=True)


def some_query(chance, ids):
    route = chance.choice(["recommend", "next", "similar"])
    events = 1 if route == "similar" else chance.randrange(4)
    return Query(
        route,
        None if route == "similar" else chance.choice(["u1", "u2", "stranger", None]),
        [Event(id_) for id_ in chance.sample(ids, events)],
        k=chance.choice([1, 10, 100, 1000]),
        candidates=chance.choice([None, None, None, [], [*chance.choices(ids, k=40), "unheard"]]),
        exclude=chance.sample(ids, chance.choice([0, 5, 200])),
        filter=some_filter(chance),
        near=chance.choice([None, None, Near(41, -74, chance.choice([3, 120]))]),
        repeats=chance.choice(["auto", "never", "allow"]),
        diversity=chance.choice([0, 0, 0.7]),
        explain=chance.random() < 0.1,
    )


def test_a_narrow_filter_gives_the_best_of_all_that_pass(model):
    engine = Engine(model, {space: poor_index(model.vectors(space)) for space in SPACES})
    everything = engine.ask(Query(user_id="u1", k=240, with_attributes=True))
    rows = zip(everything.item_ids, everything.attributes, strict=True)
    expected = [id_ for id_, attributes in rows if attributes["price"] < 20][:10]
    assert engine.ask(Query(user_id="u1", filter={"price": {"lt": 20}})).item_ids == expected


@pytest.mark.parametrize(
    ("conditions", "field", "advice"),
    [
        ({"brnd": "x"}, "filter.brnd", "try brand"),
        ({"price": {"under": 3}}, "filter.price.under", "unknown operator"),
        ({"price": "cheap"}, "filter.price", "finite number"),
        ({"brand": {"gt": 3}}, "filter.brand.gt", "not a number"),
        ({"brand": ["a", "b"]}, "filter.brand", '"in"'),
        ({"brand": {"in": "a"}}, "filter.brand.in", "a list"),
        ({"brand": {}}, "filter.brand", "give a value"),
        ({"brand": None}, "filter.brand", "expected text"),
    ],
)
def test_a_wrong_filter_fails_only_its_own_query(model, conditions, field, advice):
    wrong, right = Engine(model).answer([Query(filter=conditions), Query()])
    assert wrong.field == field
    assert advice in wrong.message
    assert len(right.item_ids) == 10


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(
            st.sampled_from(["eq", "in", "all", "not_in", "lt", "x"]), inner, max_size=2
        )
    ),
    max_leaves=5,
)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.dictionaries(st.sampled_from(["price", "brand", "title", "other"]), JSON, min_size=1))
def test_any_filter_is_applied_or_refused_by_name(model, conditions):
    (answer,) = Engine(model).answer([Query(filter=conditions)])
    if isinstance(answer, RequestError):
        assert answer.field.startswith("filter")
    else:
        assert len(answer.item_ids) <= 10


def test_an_attribute_that_training_never_saw_can_be_filtered_on(engine):
    engine.catalogue.put("i3", {"in_stock": True, "stock": 4})
    engine.catalogue.put("i4", {"in_stock": False, "stock": 0})
    assert engine.ask(Query(filter={"in_stock": True})).item_ids == ["i3"]
    assert engine.ask(Query(filter={"stock": {"lt": 1}})).item_ids == ["i4"]


def test_near_reaches_across_the_date_line(engine):
    engine.catalogue.put("fiji", {"lat": -16.8, "lon": 179.99})
    assert engine.ask(Query(near=Near(-16.8, -179.99, 3))).item_ids == ["fiji"]
    assert engine.ask(Query(near=Near(-16.8, -179.99, 2))).item_ids == []
