"""One suite for every back end."""

import signal
import sqlite3
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from genet_core.query import Event
from genet_service.store import backend, contents, layout
from genet_service.store.location import open_store
from genet_service.store.model import (
    SHARED,
    Arrival,
    FirstEvent,
    Flag,
    Lookup,
    PersonState,
    PostedItem,
    Profile,
    Reads,
    Removals,
    StoreFormatError,
    StoreUnavailable,
)
from genet_service.store.stamps import Stamps
from tests.service.processes import RedisServer, free_port

ODD_IDS = ["a{b}c", "}{", "x:y", "a/b", "'; DROP TABLE rows; --", 'é"\\\n\0😀', "007", "7", "log"]


@pytest.fixture(params=[None, "redis_server", "valkey_server", "guarded_redis", "redis_cluster"])
def reopen(request, tmp_path):
    url = request.param and request.getfixturevalue(request.param).url
    prefix = f"genet-{uuid.uuid4().hex}"
    return lambda: closing(open_store(tmp_path, url, prefix))


@pytest.fixture
def store(reopen):
    with reopen() as store:
        yield store


def add(store, user_id, *item_ids, session_id=None, ttl=60, **fields):
    return store.record([Arrival(user_id, session_id, item, **fields) for item in item_ids], ttl)


def state_of(store, user_id, session_id=None, **options):
    return store.snapshot(Reads([Lookup(user_id, session_id, **options)], 0)).people[0]


def history(store, user_id, after=None):
    return state_of(store, user_id, learnt=store.mark_of(user_id, after or {})).events


def items_of(store, user_id, after=None):
    return [event.item_id for event in history(store, user_id, after)]


def session_items(store, session_id):
    return [event.item_id for event in state_of(store, None, session_id).events]


def test_repeats_and_order_of_arrival_are_kept(store):
    add(store, "u", *"ABABA", timestamp=5.0)
    add(store, "u", "C", timestamp=1700000000.123456, event_type="view", rating=0.1)
    assert items_of(store, "u") == [*"ABABAC"]
    assert history(store, "u")[-1] == Event("C", 1700000000.123456, "view", 0.1)


def test_an_event_id_counts_once_for_its_owner(store):
    assert [o is not None for o in add(store, "u", "A", "A", event_id="e")] == [True, False]
    assert add(store, "u", "A", event_id="e") == [None]
    add(store, "v", "A", event_id="e")
    assert sorted(event.user_id for event in store.events()) == ["u", "v"]


def test_ids_stay_text(store):
    for id_ in ODD_IDS:
        add(store, id_, id_)
        store.put_items([(id_, PostedItem({id_: id_}, None))])
        store.put_users({id_: Profile({id_: [id_]}, {id_: True})})
    assert [items_of(store, id_) for id_ in ODD_IDS] == [[id_] for id_ in ODD_IDS]
    assert contents.posted(store).items == {id_: {id_: id_} for id_ in ODD_IDS}
    assert sorted(event.user_id for event in contents.histories(store)) == sorted(ODD_IDS)
    assert contents.posted(store).users == {
        id_: Profile({id_: [id_]}, {id_: True}) for id_ in ODD_IDS
    }


def test_a_history_is_capped_but_the_log_keeps_all(store, monkeypatch):
    monkeypatch.setattr(layout, "HISTORY_CAP", 3)
    add(store, "u", *"ABCDE")
    assert items_of(store, "u") == [*"CDE"]
    assert [event.item_id for event in store.events()] == [*"ABCDE"]
    _, snapshot = store.record_and_read([Arrival("u", None, "F")], 60, Reads([Lookup("u")], 0))
    assert [event.item_id for event in snapshot.people[0].events] == [*"DEF"]


def test_one_snapshot_gives_each_person_their_own_state(store):
    add(store, "u", "A", "B")
    add(store, None, "C", session_id="s")
    store.put_users({"v": Profile({"age": 3})})
    store.put_gru_states({("u", None): b"of u", (None, "s"): b"of s"})
    people = [Lookup("v"), Lookup(None), Lookup("u", "s"), Lookup(None, "s"), Lookup("u", limit=1)]
    assert store.snapshot(Reads(people, 0)).people == [
        PersonState([], 0, Profile({"age": 3}), None),
        None,
        PersonState([Event("A"), Event("B"), Event("C")], 1, None, b"of u"),
        PersonState([Event("C")], 1, None, b"of s"),
        PersonState([Event("A")], 0, None, b"of u"),
    ]


def test_changes_come_in_pages_that_miss_none(store):
    store.put_items([(f"i{n}", PostedItem({}, None)) for n in range(300)])
    store.erase("u")
    first = store.changes(0)
    second = store.changes(first.position)
    *posted, erased = *first.changes, *second.changes
    assert (first.more, second.more, erased.user_id) == (True, False, "u")
    assert [change.item_id for change in posted] == [f"i{n}" for n in range(300)]
    assert store.changes(second.position) == ([], second.position, False)


def test_sessions_expire_and_users_do_not(store):
    add(store, None, "A", session_id="s", ttl=1)
    add(store, "u", "A", ttl=1, timestamp=1e9)
    assert session_items(store, "s") == ["A"]
    time.sleep(1.1)
    assert session_items(store, "s") == []
    add(store, None, "B", session_id="s")
    assert (session_items(store, "s"), items_of(store, "u")) == (["B"], ["A"])


def test_marks_split_learnt_events_from_live_ones(store, monkeypatch):
    monkeypatch.setattr("genet_service.store.contents.TRIM", 60)
    for user in range(100):
        add(store, f"u{user}", *map(str, range(25)))
    marks = {event.bucket: event.seq for event in store.events()}
    add(store, "u1", "late")
    assert items_of(store, "u1", marks) == ["late"]
    assert store.backlog() == 2501
    contents.trim(store, marks)
    assert (store.backlog(), len(items_of(store, "u1"))) == (1, 26)


def test_marks_of_another_store_cover_nothing(store):
    assert store.marks({"store": "another", "through": {"3": 10**18}}) == store.marks({}) == {}


def test_a_log_longer_than_a_page_is_read_whole(store):
    add(store, "u", *map(str, range(2500)))
    assert [event.item_id for event in store.events()] == [*map(str, range(2500))]


def test_a_session_joins_its_user_once(store):
    add(store, "u", "old")
    add(store, None, "A", "B", session_id="s")
    add(store, "u", "C", session_id="s")
    add(store, "u", "D", session_id="s")
    add(store, "v", "E", session_id="s")
    assert (items_of(store, "u"), items_of(store, "v")) == (["old", *"ABCD"], ["E"])
    logged = {(e.user_id, e.item_id): e.joined_from is not None for e in store.events()}
    assert store.backlog() == len(logged) == 6
    assert {key for key, joined in logged.items() if joined} == {("u", "A"), ("u", "B")}


def test_a_write_that_joins_halfway_can_be_resent(store):
    events = [
        Arrival(None, "s", "A", event_id="1"),
        Arrival("u", "s", "B", event_id="2"),
        Arrival(None, "s", "C", event_id="3"),
    ]
    store.record(events, 60)
    assert (items_of(store, "u"), session_items(store, "s")) == (["A", "B"], ["C"])
    assert store.record(events, 60) == [None] * 3
    assert (items_of(store, "u"), store.backlog()) == ([*"ABC"], 3)


def test_a_join_that_failed_halfway_doubles_nothing(store):
    add(store, None, "A", "A", session_id="s")
    (rows,) = store.guard.execute([layout.read_history("session:s")])
    store.guard.execute(layout.copy_to_user(rows[0], "s", "u"))
    store.join({"s": "u"})
    assert items_of(store, "u") == ["A", "A"]


def test_sessions_that_reuse_event_ids_all_join_their_user(store):
    for session_id, item_ids in (("s", "AB"), ("t", "CD")):
        visits = [Arrival(None, session_id, id_, event_id=str(n)) for n, id_ in enumerate(item_ids)]
        store.record(visits, 60)
    store.join({"s": "u", "t": "u"})
    assert add(store, "u", "A", event_id="0") == add(store, "u", "C", event_id="0") == [None]
    assert add(store, "u", "E", event_id="1") != [None]
    assert items_of(store, "u") == [*"ABCDE"]


def test_an_event_from_the_future_counts_as_of_its_arrival(store):
    add(store, "u", "A", timestamp=7.2e9)
    add(store, None, "B", session_id="s", timestamp=7.2e9)
    store.join({"s": "u"})
    times = [event.timestamp for event in history(store, "u")]
    assert times == pytest.approx([time.time()] * 2, abs=60)


def test_a_kind_is_settled_once_and_names_are_limited(store, monkeypatch):
    monkeypatch.setattr("genet_service.store.store.MAX_ATTRIBUTE_NAMES", 3)
    assert store.settle("item", {"size": "category"})
    assert store.settle("item", {"size": "number", "price": "number"})
    assert not store.settle("item", {"a": "text", "b": "text"})
    assert store.settle("user", {"size": "number"})
    assert contents.posted(store).kinds == {
        "item": {"size": "category", "price": "number"},
        "user": {"size": "number"},
    }


def test_first_events_of_an_item_that_is_never_posted_expire_unseen(store, monkeypatch):
    monkeypatch.setattr(layout, "UNKNOWN_ITEM_TTL", 1)
    store.put_first_events([FirstEvent(id_, 1, ["A"], known=False) for id_ in ("junk", "soon")])
    assert store.changes(0).changes == []
    store.put_items([("soon", PostedItem({}))])
    time.sleep(1.1)
    store.put_items([("junk", PostedItem({}))])
    assert contents.posted(store).first_events == {"soon": {"1": ["A"]}}


def test_putting_back_a_removal_undoes_nothing_newer(store):
    hidden = store.put_items([("i", PostedItem({}, True))])
    shown = store.put_items([("i", PostedItem({}, False))])
    through = store.erase("back")
    add(store, "back", "A")
    store.put_users({"back": Profile({"a": 1})})
    *_, (last, _) = add(store, "lost", "A", "B")
    add(store, "lost", "C")
    flags = hidden | {"j": Flag(5, True)}
    store.put_back(Removals(flags, erased := {"back": through, "lost": last}))
    assert contents.posted(store).removals == Removals(flags | shown, erased)
    assert (items_of(store, "back"), items_of(store, "lost")) == (["A"], ["C"])
    assert state_of(store, "back").profile == Profile({"a": 1})


def test_a_receipt_tells_what_came_before(store):
    *_, receipt = store.record([Arrival("u", None, item) for item in "ABCDEFG"], 60)
    assert [item_id for _, item_id, *_ in receipt.before] == [*"BCDEF"]


def test_posting_changes_only_the_fields_given(store):
    store.put_items([("i", PostedItem({"a": 1.5, "b": []}, True)), ("j", PostedItem({}, None))])
    store.put_items([("i", PostedItem({"a": None, "c": 2**62 + 1}, None))])
    posted = contents.posted(store)
    assert posted.items == {"j": {}, "i": {"a": None, "b": [], "c": 2**62 + 1}}
    assert {id_: flag.hidden for id_, flag in posted.removals.flags.items()} == {"i": True}
    assert [change.item_id for change in store.changes(0).changes] == ["j", "i"]


def test_only_the_first_events_of_an_item_are_kept(store):
    store.put_first_events([FirstEvent("i", seq, ["A"]) for seq in range(25)])
    (met,) = store.changes(0).changes
    assert met.companions == {str(seq): ["A"] for seq in range(20)}


def test_erasure_leaves_only_a_tombstone(store):
    add(store, None, "A", session_id="s")
    add(store, "gone", "B", session_id="s")
    add(store, "stays", "B")
    store.put_users(
        {"gone": Profile({"a": 1}, {"stays": True}), "stays": Profile({}, {"gone": True})}
    )
    store.put_gru_states({("gone", None): b"state"})
    assert state_of(store, "gone").gru_state == b"state"
    store.erase("gone")
    assert contents.posted(store).removals.erased.keys() == {"gone"}
    assert [event.user_id for event in store.events()] == ["stays"]
    assert contents.posted(store).users == {"stays": Profile()}
    assert state_of(store, "gone") == PersonState([], 0, None, None)


def test_concurrent_writers_all_count(reopen):
    def write(name):
        with reopen() as store:
            for n in range(30):
                add(store, "u", f"{name}{n}")

    with reopen() as store, ThreadPoolExecutor(4) as pool:
        assert store.backlog() == 0
        list(pool.map(write, "abcd"))
        items = items_of(store, "u")
    assert len(items) == 120
    assert [item for item in items if item[0] == "a"] == [f"a{n}" for n in range(30)]


def test_state_outlives_the_connection(reopen):
    with reopen() as first:
        add(first, "u", "A")
    with reopen() as second:
        assert items_of(second, "u") == ["A"]


def test_a_newer_format_is_refused(store):
    store.guard.execute([backend.merge(SHARED, "store", {"format": 3})])
    with pytest.raises(StoreFormatError, match="format 3"):
        Stamps(store.guard).read()


def test_a_newer_sqlite_file_is_left_untouched(tmp_path):
    with closing(sqlite3.connect(tmp_path / "live.sqlite")) as db:
        db.execute("PRAGMA user_version = 3")
        with pytest.raises(StoreFormatError):
            open_store(tmp_path, None).backlog()
        assert db.execute("SELECT count(*) FROM sqlite_master").fetchone() == (0,)


def test_redis_keys_carry_the_prefix_and_numbers_rise_after_a_loss(redis_server, tmp_path):
    with closing(open_store(tmp_path, redis_server.url + "/5", "shop")) as store:
        ((first, _),) = add(store, "{u}", "A")
        with closing(type(redis_server.client).from_url(redis_server.url + "/5")) as client:
            assert {key[:6] for key in client.scan_iter()} == {b"shop:{"}
            client.flushdb()
        assert add(store, "{u}", "B")[0][0] > first


def test_a_read_that_redis_is_slow_over_comes_late_and_is_not_taken_for_the_next(tmp_path):
    def read(user_id, patience=5):
        return store.try_snapshot(Reads([Lookup(user_id)], 0), patience)

    with RedisServer(tmp_path) as redis, closing(open_store(tmp_path, redis.url)) as store:
        add(store, "a", "A")
        add(store, "b", "B")
        a, b = read("a")(), read("b")
        assert [one.people[0].events for one in (a, b)] == [[Event("A")], [Event("B")]]
        redis.process.send_signal(signal.SIGSTOP)
        late = read("a", 0.01)
        redis.process.send_signal(signal.SIGCONT)
        assert (late(), read("b")) == (a, b)
        for upset in (
            redis.client.script_flush,
            lambda: redis.client.client_kill_filter(_type="normal"),
        ):
            upset()
            assert (read("a")(), read("b")) == (a, b)


def test_errors_hold_no_password(tmp_path):
    url = f"redis://name:secret@127.0.0.1:{free_port()}/0?password=secret"
    with closing(open_store(tmp_path, url)) as store, pytest.raises(StoreUnavailable) as raised:
        store.backlog()
    assert "secret" not in str(raised.value)
