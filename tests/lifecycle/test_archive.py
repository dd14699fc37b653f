import io
import json

import polars as pl
import pytest

from genet_core.errors import DataError
from genet_core.registry.storage import open_storage
from genet_training.data import dataset as files
from genet_training.live.archive import Archive
from genet_training.live.merging import merged
from genet_training.live.tables import EVENTS, POSTED, Live


def event(seq, user_id, item_id, **fields):
    return {"store": "a", "bucket": 0, "seq": seq, "user_id": user_id, "item_id": item_id} | fields


def live(*events, posted=()):
    facts = [(kind, id_, name, json.dumps(value)) for kind, id_, name, value in posted]
    return Live(pl.DataFrame(list(events), EVENTS), pl.DataFrame(facts, POSTED, orient="row"))


def dataset(*events, **tables):
    rows = [(user, item, time, None, None, False) for user, item, time in events]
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
    assert archive.add(live(event(1, "ann", "a"), event(2, "ann", "a"))) == 2
    assert archive.add(live(event(2, "ann", "a"), event(3, "bob", "b", bucket=5))) == 1
    assert archive.add(live(event(1, "cy", "c", store="b"))) == 1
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
    archive.add(live(event(5, "ann", "z"), posted=[("erased", "ann", None, None), *profile]))
    assert archive.read().events["user_id"].to_list() == ["bob"]
    assert archive.read().posted["kind"].to_list() == ["erased"]
    assert stored_values(storage).isdisjoint({"x", "y", "z", "s", '"Secretville"'})


def test_a_newer_or_damaged_archive_is_refused(tmp_path):
    storage, newer = open_storage(tmp_path), io.BytesIO()
    EVENTS.to_frame().write_parquet(newer, metadata={"genet.format": "2"})
    for content, message in ((newer.getvalue(), "format 2.*upgrade"), (b"PAR1 cut", "damaged")):
        storage.write("archive/events-1.parquet", content)
        with pytest.raises(DataError, match=message):
            Archive(storage).read()


def test_live_events_join_the_files_in_time_order_and_repeats_stay():
    data = dataset(("ann", "a", 1.6e9), ("ann", "c", 1.7e9))
    arrived = 1_800_000_000_000_000
    sent = live(
        *(event(arrived + step, "ann", item) for step, item in enumerate("xyxyx")),
        event(arrived + 9, "ann", "b", timestamp=1.65e9),
    )
    assert items_in_order(data, sent) == "abcxyxyx"


def test_an_event_that_the_files_hold_too_counts_once():
    data = dataset(("ann", "a", 1.7e9), ("ann", "a", 1.7e9), ("bob", "b", 1.7e9))
    thrice = [event(seq, "ann", "a", timestamp=1.7e9, event_type="view") for seq in (1, 2, 3)]
    later = event(4, "bob", "b", timestamp=1.7e9 + 1)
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
    assert together.items.rows() == [
        ("a", ["x"], None, None),
        ("b", ["274"], None, None),
        ("bare", None, None, None),
        ("new", None, None, ["p", "q"]),
    ]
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
    together, _ = merged(data, live(event(1, "ann", "b"), posted=[("erased", "ann", None, None)]))
    assert together.events["user_id"].to_list() == together.users["user_id"].to_list() == ["bob"]
    assert (len(together.social), len(together.reviews)) == (0, 0)
