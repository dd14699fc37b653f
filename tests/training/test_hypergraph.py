import numpy as np
import polars as pl
import pytest

from genet_core.inputs.hyperedges import SEPARATOR, on_sphere
from genet_training.data.corpus import index
from genet_training.data.dataset import EVENTS, REVIEWS, Dataset
from genet_training.hypergraph import regions
from genet_training.hypergraph.graph import build_hypergraph
from genet_training.hypergraph.sentiment import sentiment
from genet_training.recipes import RECIPES

PAIRS = [("ann", "a"), ("bob", "b"), ("cy", "c")]
SOME_EVENTS = pl.DataFrame(
    [(*pair, None, None, None, None, False) for pair in PAIRS], EVENTS, orient="row"
)
BRANDS = pl.DataFrame({"item_id": ["a", "b", "c"], "brand": [["Acme"], ["Acme"], ["Zed"]]})


def members(held_out=None, **tables):
    """Each hyperedge's members, by the last parts of its name."""
    corpus = index(Dataset(SOME_EVENTS, **tables))
    graph = build_hypergraph(corpus, RECIPES["default"])
    held = corpus.log.where(np.array(held_out)) if held_out else None
    nodes, incidence = corpus.user_ids + corpus.item_ids, graph.incidence(3, held).toarray()
    return {
        " ".join(name.split(SEPARATOR)[1:]): {nodes[node] for node in np.flatnonzero(column)}
        for name, column in zip(graph.names, incidence.T, strict=True)
    }


def reviews(*rows):
    return pl.DataFrame(rows, REVIEWS, orient="row")


def test_no_side_information_gives_no_hyperedges():
    assert members() == {}


def test_items_join_their_brand_and_shared_words_and_users_their_attributes():
    items = BRANDS.with_columns(title=pl.Series(["Red mug", "RED kettle", "Spoon"]))
    users = pl.DataFrame({"user_id": ["ann", "cy"], "country": [["IS"], ["IS"]]})
    assert members(items=items, users=users) == {
        "category brand acme": {"a", "b"},
        "category brand zed": {"c"},
        "word title red": {"a", "b"},
        "category country is": {"ann", "cy"},
    }


def test_a_circle_is_a_user_and_their_friends_whichever_way_they_are_listed():
    social = pl.DataFrame(
        {"user_id": ["ann", "cy", "bob", "cy"], "friend_id": ["bob", "bob", "ann", "cy"]}
    )
    circles = sorted(map(sorted, members(social=social).values()))
    assert circles == [["ann", "bob"], ["ann", "bob", "cy"], ["bob", "cy"]]


def test_reviews_join_users_who_feel_alike_about_a_brand():
    written = reviews(
        ("ann", "a", 5.0, "awful"), ("bob", "b", None, "I love it"), ("cy", "a", None, "Awful junk")
    )
    found = members(items=BRANDS, reviews=written)
    assert found["sentiment positive brand Acme"] == {"ann", "bob"}
    assert found["sentiment negative brand Acme"] == {"cy"}


def test_reviews_of_items_without_brand_or_category_go_by_item():
    assert members(reviews=reviews(("ann", "b", 3.0, None))) == {
        "sentiment neutral item b": {"ann"}
    }


def test_the_review_of_a_held_out_event_joins_nothing():
    written = reviews(("ann", "a", 5.0, None), ("bob", "b", 5.0, None))
    found = members([True, False, False], items=BRANDS, reviews=written)
    assert found["sentiment positive brand Acme"] == {"bob"}


@pytest.mark.parametrize(("rating", "top", "feeling"), [(4, 5, "positive"), (4, 10, "negative")])
def test_sentiment_goes_by_the_scale(rating, top, feeling):
    assert sentiment(rating, None, top) == feeling


def test_a_region_may_span_the_date_line():
    places = [(0, 179.9), (0, -179.9), (0, 0.1), (0, -0.1)]
    points = on_sphere([{"lat": lat, "lon": lon} for lat, lon in places])
    found = regions.centres(points, 2, np.random.default_rng(1))
    np.testing.assert_allclose(sorted(found.tolist()), [[-1, 0, 0], [1, 0, 0]], atol=1e-9)
