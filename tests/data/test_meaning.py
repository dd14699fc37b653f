"""Files are read for what their events mean, or refused with the cause."""

import time
from itertools import pairwise
from random import Random

import polars as pl
import pytest

from genet_core.errors import DataError
from genet_training.data.corpus import index
from genet_training.data.dataset import EVENTS, Dataset
from genet_training.data.soundness import require_sound
from genet_training.data.survey import facts
from genet_training.data.weighing import Weighing, standing

START = 1_700_000_000


def table(header, rows):
    return "\n".join([header, *(",".join(map(str, row)) for row in rows)]) + "\n"


def column(name, values):
    """Events of ten users with twenty items."""
    return table(f"user_id,item_id,{name}", ((n % 10, n % 23, v) for n, v in enumerate(values)))


@pytest.fixture
def sound(reading):
    def read(events, toml="", **files):
        dataset = reading(interactions_csv=events, genet_toml=toml, **files).dataset
        require_sound(dataset)
        return dataset

    return read


def counted(dataset):
    found = facts(Weighing(dataset))
    return found["events"], found["against"]


def test_an_item_that_every_buyer_returned_has_no_likes(sound):
    rows = [(u, item, "purchase") for u in range(30) for item in ("lemon", f"i{u % 3}")]
    rows += [(u, "lemon", "RETURN") for u in range(30)]
    dataset = sound(table("user_id,item_id,event_type", rows))
    corpus = index(dataset)
    assert dict(zip(corpus.item_ids, corpus.log.likes, strict=True)) == {
        "i0": 10, "i1": 10, "i2": 10, "lemon": 0
    }  # fmt: skip
    assert counted(dataset) == (90, 30)
    assert set(standing(dataset).events["item_id"]) == {"i0", "i1", "i2"}


@pytest.mark.parametrize("event_type", ["tap", "dislike", "refund"])
def test_nothing_sent_on_day_one_stops_a_training(event_type):
    sent = pl.DataFrame([{"user_id": "u", "item_id": "a", "event_type": event_type}], EVENTS)
    corpus = index(Dataset(sent.with_columns(anonymous=False), pl.DataFrame({"item_id": ["a"]})))
    assert (len(corpus.log), corpus.item_ids) == (0, ["a"])


def test_a_return_cancels_only_its_own_users_purchase(sound):
    rows = [("ann", "lamp", 2), ("bob", "lamp", 1), ("ann", "lamp", -2), ("ann", "rug", 0)]
    log = index(sound(table("user_id,item_id,Qty", rows))).log
    assert list(zip(log.people, log.weights, strict=True)) == [(0, -1), (1, 1)]


def test_unknown_types_stop_training_only_where_they_are_much_of_a_file(sound):
    assert counted(sound(column("event", ["view"] * 95 + ["tap"] * 5))) == (95, 0)
    events = column("event", ["view"] * 60 + ["Wisch"] * 30 + ["a \\ b"] * 10)
    with pytest.raises(DataError, match="40 of 100 events have a type without") as raised:
        sound(events)
    assert counted(sound(events, str(raised.value).partition("\n\n")[2])) == (100, 0)


@pytest.mark.parametrize("name", ["Gekauft", "search", "purchase"])
def test_a_file_with_one_type_needs_no_weights(sound, name):
    corpus = index(sound(column("event", [name, name.upper()] * 20)))
    assert set(corpus.log.weights) == {corpus.feedback.weight(name, None)} == {1}


@pytest.mark.parametrize(
    ("ratings", "toml", "against"),
    [
        ([0, 0, 0, 8, 10], "", 0),
        ([0, 0, 1, 4, 5], "", 10),
        ([-1, -1, -1, 7, 9], "", 0),
        ([0, 1, 1, 1, 1], "", 10),
        ([-1, 1, 1, 1, 1], "", 10),
        ([-7, 0, 4, 6, 9], "", 20),
        ([0, 3, 4, 4, 5], "interactions.unrated = []", 10),
    ],
)
def test_zero_is_no_rating_on_a_scale_of_stars(sound, ratings, toml, against):
    assert counted(sound(column("rating", ratings * 10), toml)) == (50, against)


@pytest.mark.parametrize("counts", [[1, 1, 2, 3, 480], [1, 1, 1, 2, 5], [3, 9, 30, 40, 70]])
def test_counts_in_the_place_of_ratings_are_refused_and_read_as_quantities(sound, counts):
    events = column("rating", counts * 10)
    with pytest.raises(DataError, match=r"count against.*columns\.quantity"):
        sound(events)
    assert counted(sound(events, "interactions.columns.quantity = 'rating'")) == (50, 0)


@pytest.mark.parametrize("labels", [(0, 1), ("False", "True"), (-1, 1), (0.0, 1.0)])
def test_a_label_of_zero_is_an_impression(sound, labels):
    no, yes = labels
    assert counted(sound(column("label", [no, no, no, yes] * 10))) == (10, 0)


def test_other_labels_are_no_verdict(sound):
    assert counted(sound(column("label", ["EMI", 0] * 20))) == (40, 0)


@pytest.mark.parametrize(
    ("name", "values", "message"),
    [
        ("rating", [0, 0, 1], r"columns\.label"),
        ("event", ["dislike", "refund", "view"], r"20 of 30 .* against.*event_weights"),
        ("event", ["impression"] * 3, "no event in favour"),
    ],
)
def test_a_file_with_little_in_favour_is_refused(sound, name, values, message):
    with pytest.raises(DataError, match=message):
        sound(column(name, values * 10))


@pytest.mark.parametrize("nobody", ["NA", "null", "(not set)"])
def test_a_placeholder_does_not_merge_sessions(sound, nobody):
    rows = [(nobody, "s1", "a"), (nobody, "s2", "b"), (nobody, "s3", "c"), ("ann", "s3", "d")]
    events = sound(table("user_id,session_id,item_id", rows)).events
    assert events["user_id"].to_list() == ["s1", "s2", "ann", "ann"]


@pytest.mark.parametrize(("owner", "others"), [("0", 100), ("nan", 1000)])
def test_one_user_who_stands_for_many_is_refused(sound, owner, others):
    rows = [(owner, n) for n in range(150)] + [(f"u{n}", n) for n in range(others)]
    with pytest.raises(DataError, match=f'owns 150 .* anonymous = ."{owner}".'):
        sound(table("user_id,item_id", rows))
    cured = sound(table("user_id,item_id", rows), f"interactions.anonymous = ['{owner}']")
    assert counted(cured) == (others, 0)


def test_ids_that_match_no_item_are_refused(sound):
    events = column("rating", [5] * 50)
    with pytest.raises(DataError, match=r"0 of the 23 items .* such as '0'.* such as 'sku-1'"):
        sound(events, items_csv="item_id\nsku-1\nsku-2\n")
    assert counted(sound(events, items_csv="item_id\n1\nsku-2\n")) == (50, 0)


def test_times_in_the_future_are_refused_or_left_out(sound):
    events = column("timestamp", [START, int(time.time()) + 3600, "2199-01-01"])
    with pytest.raises(DataError, match="line 4: timestamp '2199-01-01' is in the future"):
        sound(events)
    assert counted(sound(events, "interactions.skip_incomplete = true")) == (2, 0)


def baskets(arrange, times=lambda n: START + n):
    random = Random(0)
    return [
        (n % 50, item, times(n))
        for n in range(400)
        for item in arrange(random.sample(range(1, 40), random.randint(2, 5)))
    ]


def pairs(rows):
    return [(int(a[1]), int(b[1])) for a, b in pairwise(rows) if a[0] == b[0]]


@pytest.mark.parametrize("times", [lambda n: START + n, lambda n: n], ids=["times", "counter"])
@pytest.mark.parametrize(
    "key", [int, str, lambda item: -item, lambda item: item * 17 % 41], ids=str.split("n t r aisle")
)
def test_no_order_is_learnt_from_a_sort(sound, key, times):
    rows = baskets(lambda items: sorted(items, key=key), times)
    events = sound(table("user_id,item_id,timestamp", rows)).events.rows()
    assert sorted(row[:2] for row in events) == sorted((str(u), str(i)) for u, i, _ in rows)
    assert [row[0] for row in events] == [str(row[0]) for row in rows]
    rising = [key(a) < key(b) for a, b in pairs(events)]
    assert 0.44 < sum(rising) / len(rising) < 0.56


def test_the_order_of_scanning_is_kept_but_for_a_long_sorted_basket(sound):
    rows, long = baskets(list), [("bulk", item, START + 999) for item in range(1, 13)]
    events = sound(table("user_id,item_id,timestamp", rows + long)).events.rows()
    assert pairs(events[: len(rows)]) == pairs(rows)
    assert pairs(events[len(rows) :]) != pairs(long)
