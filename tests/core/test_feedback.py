"""What events count for, and what undoes them."""

from random import Random

import pytest

from genet_core.inputs.event_types import _NAMES, FAMILIES
from genet_core.inputs.feedback import Feedback, undone
from genet_core.query import Event, Query

DEFAULT = Feedback.of({}, unrated=[0])
ROUTES = ["recommend", "next"]


def net(*events, feedback=DEFAULT):
    """Of one item's events, each a type or a type and a quantity."""
    pairs = [one if isinstance(one, tuple) else (one, None) for one in events]
    weights = [feedback.weight(name, None, quantity) for name, quantity in pairs]
    return undone([0] * len(pairs), weights, [feedback.undoes(*pair) for pair in pairs])


def answer(engine, route, *events, user_id=None):
    listing = engine.ask(Query(route, user_id, events, k=30, repeats="allow", explain=True))
    return listing.item_ids, listing.scores, listing.reasons


def did(item_id, *types):
    return [Event(item_id, event_type=name) for name in types]


@pytest.mark.parametrize(
    "funnel",
    [
        "view_item_list, view_item, add_to_cart, begin_checkout, purchase",
        "Product List Viewed, Product Viewed, Product Added, Checkout Started, Order Completed",
        "list_view, product_view, add_to_cart, transaction",
        "collection_viewed, product_viewed, product_added_to_cart, checkout_completed",
        "Impression, View, AddToCart, StartCheckout, Purchase",
        "impression, read, star",
        "impression, pv, CART, buy",
    ],
)
def test_weights_rise_along_each_tools_funnel(funnel):
    weights = [DEFAULT.weight(name, None) for name in funnel.split(", ")]
    assert weights[0] == 0
    assert weights == sorted(set(weights))


def test_no_name_has_two_meanings():
    assert len(FAMILIES) == sum(len(names.split()) for names in _NAMES.values())


def test_an_unknown_type_counts_for_nothing_until_it_is_given_a_meaning():
    assert (DEFAULT.weight("tap", 5), DEFAULT.knows("tap"), DEFAULT.knows("Search")) == (0, 0, 1)
    chosen = Feedback.of({"Tap": 3, "+1": 2, "-1": -2, "storno": "refund", "seen": "impression"})
    assert [chosen.weight(name, None) for name in ("TAP", "+1", "-1")] == [3, 2, -2]
    assert (chosen.undoes("storno"), chosen.is_impression("Seen")) == (4, True)


def test_a_weight_replaces_any_other_meaning():
    chosen = Feedback.of({"return": 2, "impression": 0.1, "add_to_cart": 7})
    assert (chosen.undoes("return"), chosen.is_impression("impression")) == (0, False)
    assert net("AddToCart", "remove_from_cart", feedback=chosen) == [0, 0]


@pytest.mark.parametrize(
    ("event", "weight"),
    [
        ((None, None, 1), 1),
        ((None, None, 0.5), 1),
        ((None, None, 100), 2),
        (("play", None, 10), 1.5),
        ((None, None, 0), 0),
        (("view", None, 0), 1),
        (("purchase", None, -2), -1),
        (("cart", None, 10), 2),
        ((None, 0, None), 1),
        ((None, 1, None), -1),
        ((None, 4, 100), 2),
    ],
)
def test_quantities_and_ratings(event, weight):
    assert DEFAULT.weight(*event) == weight


@pytest.mark.parametrize(
    ("events", "weights"),
    [
        (["view", "cart", "remove_from_cart"], [1, 0, 0]),
        (["cart", "purchase", "remove_from_cart"], [0, 4, 0]),
        (["purchase", "remove_from_cart"], [4, 0]),
        (["cart", "cart", "remove_from_cart"], [2, 0, 0]),
        ([("cart", 3), ("cart", -3)], [0, 0]),
        (["like", "unlike", "like"], [0, 0, 3]),
        (["view", "purchase", "view", "refund"], [1, 0, 1, -1]),
        (["purchase", "purchase", "refund"], [4, 0, 0]),
        (["refund", "purchase"], [-1, 4]),
        ([(None, 2), (None, -2)], [0, -1]),
        ([None, "refund"], [0, -1]),
    ],
)
def test_an_event_cancels_what_it_undoes_and_no_more(events, weights):
    assert net(*events) == weights


@pytest.mark.parametrize("route", ROUTES)
def test_what_counts_for_nothing_or_was_withdrawn_changes_no_list(engine, route):
    random = Random(0)
    noise = [
        ["impression"] * 5,
        ["tap"],
        ["cart", "Product Removed"],
        ["like", "unlike"],
        ["unlike"],
    ]
    for user_id in (None, "u3", "u4"):
        viewed = [Event(f"i{random.randrange(240)}", event_type="view") for _ in range(4)]
        mixed = [
            event
            for view in viewed
            for event in [*did(f"i{random.randrange(240)}", *random.choice(noise)), view]
        ]
        mixed += did(viewed[0].item_id, "cart", "remove_from_cart")
        clean = answer(engine, route, *viewed, user_id=user_id)
        assert answer(engine, route, *mixed, user_id=user_id) == clean


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("giving_back", [{"event_type": "refund"}, {"quantity": -1}])
def test_a_return_takes_a_purchase_back_whether_live_or_trained(engine, route, giving_back):
    trained = engine.users.history("u1")[-1].item_id
    for item_id, bought in (("i32", did("i32", "purchase")), (trained, [])):
        returned = [*bought, Event(item_id, **giving_back)]
        batch = engine.users.batch([Query(), Query(route, "u1", returned)]).histories
        own = batch.weights[batch.items == engine.catalogue.rows([item_id])[0]]
        assert own.max() < 0
        assert (batch.weights > 0).sum() == len(engine.users.history("u1")) - (not bought)
        ids, _, reasons = answer(engine, route, *returned, user_id="u1")
        assert "you had this before" not in dict(zip(ids, reasons, strict=True)).get(item_id, [])
