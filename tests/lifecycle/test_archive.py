import io
import json
import time

import polars as pl
import pytest

from genet_cli.live_state import as_sent
from genet_core.errors import DataError
from genet_core.registry.storage import open_storage
from genet_service.archive.files import Archive
from genet_service.archive.tables import EVENTS, FACTS, Live, as_facts, from_facts
from genet_training import merging
from genet_training.data import dataset as files
from genet_training.data.corpus import index

NOW = 1_790_000_000_000_000  # a sequence number


def event(seq, user_id, item_id, **fields):
    return {"store": "a", "bucket": 0, "seq": seq, "user_id": user_id, "item_id": item_id} | fields


def live(*events, posted=()):
    facts = [(kind, id_, name, json.dumps(value)) for kind, id_, name, value in posted]
    return Live(
        pl.DataFrame(list(events), EVENTS), from_facts(pl.DataFrame(facts, FACTS, orient="row"))
    )


def merged(data, sent, **served_kinds):
    return merging.merged(data, as_sent(Live().followed_by(sent), served_kinds))


def dataset(*events, rating=None, **tables):
    rows = [(user, item, at, None, rating, None, False) for user, item, at in events]
    return files.Dataset(pl.DataFrame(rows, files.EVENTS, orient="row"), **tables)


def items_in_order(data, sent):
    return "".join(merged(data, sent)[0].events["item_id"])


def stored_values(storage):
    contents = [storage.read(f"archive/{name}") for name in storage.names("archive")]
    return {
        value for content in contents for row in pl.read_parquet(content).rows() for value in row
    }


def test_an_event_archived_twice_is_kept_once(tmp_path):
    archive = Archive(open_storage(tmp_path))
    assert archive.add(live(event(1, "ann", "a"), event(2, "ann", "a")))[1] == 2
    assert archive.add(live(event(2, "ann", "a"), event(3, "bob", "b", bucket=5)))[1] == 1
    assert archive.add(live(event(1, "cy", "c", store="b")))[1] == 1
    assert sorted(archive.read().events["item_id"]) == ["a", "a", "b", "c"]
    assert archive.read().marks("a") == {0: 2, 5: 3}


def test_an_erased_user_leaves_every_file_with_the_session_that_became_theirs(tmp_path):
    storage = open_storage(tmp_path)
    archive = Archive(storage)
    profile = [("user", "ann", "town", "Secretville"), ("friend", "bob", "ann", True)]
    archive.add(live(event(1, None, "x", session_id="s"), event(2, "ann", "y"), posted=profile))
    archive.add(live(event(3, "ann", "x", session_id="s", joined_from=1), event(4, "bob", "b")))
    assert archive.read().events["seq"].to_list() == [2, 3, 4]
    storage.write("archive/.draft", storage.read("archive/posted.parquet"))
    archive.add(live(event(5, "ann", "z"), posted=[("erased", "ann", None, 5)]))
    assert archive.read().events["user_id"].to_list() == ["bob"]
    assert "ann" not in archive.read().posted.users
    assert stored_values(storage).isdisjoint({"x", "y", "z", "s", '"Secretville"'})


def test_a_newer_or_damaged_archive_is_refused(tmp_path):
    storage, newer = open_storage(tmp_path), io.BytesIO()
    EVENTS.to_frame().write_parquet(newer, metadata={"genet.format": "3"})
    for content, message in ((newer.getvalue(), "format 3.*upgrade"), (b"PAR1 cut", "damaged")):
        storage.write("archive/events-1.parquet", content)
        with pytest.raises(DataError, match=message):
            Archive(storage).read()


def test_live_events_join_the_files_in_time_order_and_repeats_stay():
    data = dataset(("ann", "a", 1.6e9), ("ann", "c", 1.7e9))
    sent = live(
        *(event(NOW + step, "ann", item) for step, item in enumerate("xyxyx")),
        event(NOW + 9, "ann", "b", timestamp=1.65e9),
    )
    assert items_in_order(data, sent) == "abcxyxyx"


def test_an_event_that_the_files_hold_too_counts_once():
    data = dataset(("ann", "a", 1.7e9), ("ann", "a", 1.7e9), ("bob", "b", 1.7e9))
    thrice = [event(NOW + n, "ann", "a", timestamp=1.7e9, event_type="view") for n in range(3)]
    later = event(NOW + 4, "bob", "b", timestamp=1.7e9 + 1)
    assert items_in_order(data, live(*thrice[:2], later)) == "aabb"
    assert items_in_order(data, live(*thrice)) == "aaba"


def test_files_without_time_are_followed_in_order_of_arrival():
    sent = live(event(1, "ann", "a"), event(2, "ann", "c", timestamp=1.7e9), event(3, "ann", "b"))
    events = merged(dataset(("ann", "z", None), ("ann", "a", None)), sent)[0].events
    assert ("".join(events["item_id"]), events["timestamp"].null_count()) == ("zaacb", 5)


def test_a_session_is_anonymous_until_it_joins_a_user():
    visits = [event(1, None, "x", session_id="s"), event(2, None, "y", session_id="t")]
    sent = live(*visits, event(3, "ann", "x", session_id="s", joined_from=1))
    events = merged(dataset(("bob", "b", None)), sent)[0].events
    assert events.select("user_id", "item_id", "anonymous").rows()[1:] == [
        ("t", "y", True),
        ("ann", "x", False),
    ]


def test_posted_attributes_change_only_the_fields_given():
    items = pl.DataFrame({"item_id": ["a", "b"], "brand": [["x"], ["y"]], "price": [1.0, 2.0]})
    posted = [
        ("item", "a", "price", None),
        ("item", "b", "brand", 274),
        ("item", "b", "price", "dear"),
        ("item", "new", "tags", ["p", "q"]),
        ("item", "bare", None, None),
    ]
    together, notes = merged(dataset(("ann", "a", None), items=items), live(posted=posted))
    corpus = index(together)
    assert dict(zip(corpus.item_ids, corpus.item_attributes, strict=True)) == {
        "a": {"brand": ["x"]},
        "b": {"brand": ["274"]},
        "bare": {},
        "new": {"tags": ["p", "q"]},
    }
    assert notes[1:] == ["1 posted values of price are not a number, and count as missing."]


def test_posted_friendships_begin_and_end():
    social = pl.DataFrame({"user_id": ["bob", "bob"], "friend_id": ["ann", "cy"]})
    posted = [("friend", "ann", "bob", False), ("friend", "di", "ann", True)]
    together, _ = merged(dataset(("ann", "a", None), social=social), live(posted=posted))
    assert together.social.rows() == [("bob", "cy"), ("ann", "di")]


def test_an_erased_user_leaves_every_table():
    data = dataset(
        ("ann", "a", None),
        ("bob", "a", None),
        users=pl.DataFrame({"user_id": ["ann", "bob"]}),
        social=pl.DataFrame({"user_id": ["ann", "bob"], "friend_id": ["cy", "ann"]}),
        reviews=pl.DataFrame([("ann", "a", 5.0, "mine")], files.REVIEWS, orient="row"),
    )
    together, _ = merged(data, live(event(1, "ann", "b"), posted=[("erased", "ann", None, 2)]))
    assert together.events["user_id"].to_list() == together.users["user_id"].to_list() == ["bob"]
    assert (len(together.social), len(together.reviews)) == (0, 0)


def test_what_an_erased_user_did_afterwards_counts():
    erasure = NOW / 1e6
    filed = ("ann", "a", erasure - 1), ("ann", "b", erasure + 1), ("ann", "c", time.time() + 1e6)
    sent = event(NOW - 1, "ann", "x"), event(NOW + 5_000_000, "ann", "y")
    assert (
        items_in_order(dataset(*filed), live(*sent, posted=[("erased", "ann", None, NOW)])) == "by"
    )
    undated = live(posted=[("erased", "ann", None, None)])
    assert items_in_order(dataset(*filed), undated) == ""


def test_an_event_from_the_future_is_trained_as_of_its_arrival():
    sent = live(event(NOW, "ann", "b", timestamp=7.2e9), event(NOW + 1_000_000, "ann", "c"))
    events = merged(dataset(("ann", "a", 1.7e9)), sent)[0].events
    assert events["timestamp"].to_list() == [1.7e9, NOW / 1e6, NOW / 1e6 + 1]


@pytest.mark.parametrize(
    ("filed", "sent", "top"),
    [
        (4.0, [100.0] * 50, 5),
        (8.0, [1.0], 10),
        (None, [1.0] * 50, 5),
        (None, [4.0] * 50 + [100.0], 5),
        (None, [8.0] * 50 + [100.0], 10),
    ],
)
def test_a_stored_rating_does_not_bend_the_scale(filed, sent, top):
    events = [event(NOW + n, "bob", "a", rating=rating) for n, rating in enumerate(sent)]
    together, _ = merged(dataset(("ann", "a", None), rating=filed), live(*events))
    assert index(together).feedback.top_rating == top


def test_a_posted_attribute_keeps_the_kind_that_it_is_served_with_unless_that_drops_a_value():
    posted = [("item", "a", "year", 1999), ("item", "a", "size", 42), ("item", "b", "size", "XL")]
    served = {"year": "category", "size": "number"}
    corpus = index(merged(dataset(("ann", "a", None)), live(posted=posted), item=served)[0])
    assert corpus.item_attributes == [{"size": ["42"], "year": ["1999"]}, {"size": ["XL"]}]


def test_every_kind_of_fact_comes_back_from_its_table():
    facts = [
        ("item", "a", "item_id", "*"),
        ("user", "ann", "age", None),
        ("friend", "ann", "bob", False),
        ("kind", "item", "size", "number"),
        ("first", "a", "17", ["b"]),
        ("flag", "a", None, [9, True]),
        ("erased", "cy", None, 7),
    ]
    posted = live(posted=facts).posted
    assert from_facts(as_facts(posted)) == posted
    assert len(as_facts(posted).drop_nulls("value")) == len(facts)
