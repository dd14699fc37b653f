"""The back end over a Redis Cluster that stalls, reshards or changes its addresses."""

import signal
import threading
from contextlib import suppress

import pytest

from genet_service.store.model import StoreUnavailable
from genet_service.store.redis_url import SOCKET_TIMEOUT
from tests.service.histories import USERS, Histories
from tests.service.load import repeating
from tests.service.processes import RedisCluster, until
from tests.service.relay import Relay


@pytest.fixture
def histories(redis_cluster):
    with Histories(redis_cluster.url) as histories:
        histories.add_to_all(USERS, "first")
        yield histories


def test_a_write_that_a_primary_stalls_over_is_stored_once(redis_cluster, histories):
    process = redis_cluster.owner(histories.key("u0")).process
    resume = threading.Timer(SOCKET_TIMEOUT + 0.6, process.send_signal, [signal.SIGCONT])
    process.send_signal(signal.SIGSTOP)
    resume.start()
    with suppress(StoreUnavailable):
        histories.add("u0", "stalled")
    resume.join()
    until(lambda: "stalled" in histories.of("u0"))
    assert histories.of("u0") == ["first", "stalled"]


def test_a_script_that_one_primary_lost_is_sent_again_to_it_alone(redis_cluster, histories):
    redis_cluster.owner(histories.key("u0")).client.script_flush()
    histories.add_to_all(USERS, "second")
    assert histories.of_all(USERS) == [["first", "second"]] * len(USERS)


def test_a_migration_that_ends_soon_is_waited_out(redis_cluster, histories, monkeypatch):
    migration = redis_cluster.migrating(histories.key("u0"))

    def finish(_seconds):
        monkeypatch.undo()
        migration.__exit__(None, None, None)

    migration.__enter__()
    monkeypatch.setattr("time.sleep", finish)
    histories.add_to_all(USERS, "second")
    assert histories.of_all(USERS) == [["first", "second"]] * len(USERS)


def test_keys_are_listed_whole_or_not_at_all_while_a_slot_moves(redis_cluster, histories):
    listing = histories.backend.keys("u")
    listed = {first := next(listing)}
    begun = redis_cluster.owner(histories.key(first))
    unlisted = next(u for u in USERS if redis_cluster.owner(histories.key(u)) is not begun)
    with (
        redis_cluster.migrating(histories.key(unlisted), target=begun),
        pytest.raises(StoreUnavailable, match="is migrating"),
    ):
        list(histories.backend.keys("u"))
    assert listed | set(listing) == set(USERS)


def test_resharding_under_load_loses_and_doubles_nothing(redis_cluster, histories):
    acknowledged = ["first"]

    def write(n):
        with suppress(StoreUnavailable):
            histories.add_to_all(USERS, n)
            acknowledged.append(n)

    def read(_):
        expected = set(acknowledged)
        with suppress(StoreUnavailable):
            for history in histories.of_all(USERS):
                assert expected <= set(history)
                assert len(history) == len(set(history))

    def owners():
        return [redis_cluster.owner(histories.key(user)) for user in USERS]

    before = owners()
    source, target = (node.client.cluster("myid").decode() for node in redis_cluster.nodes[:2])
    plan = "--cluster-from", source, "--cluster-to", target, "--cluster-slots", 520
    with repeating(write, read):
        redis_cluster.manage("reshard", redis_cluster.nodes[0].address, *plan)
        written = len(acknowledged)
        until(lambda: len(acknowledged) > written)
    assert owners() != before
    for history in histories.of_all(USERS):
        assert [item for item in history if item in acknowledged] == acknowledged
        assert len(history) == len(set(history))


def test_every_primary_that_may_evict_is_reported(redis_cluster, caplog):
    evicting = redis_cluster.nodes[1:]
    for node in evicting:
        node.client.config_set("maxmemory-policy", "volatile-lru")
    with Histories(redis_cluster.url) as histories:
        histories.of("u0")
    for node in evicting:
        node.client.config_set("maxmemory-policy", "noeviction")
    reported = [message.split()[2] for message in caplog.messages if "volatile-lru" in message]
    assert sorted(reported) == sorted(node.address for node in evicting)


def test_a_cluster_whose_nodes_all_change_address_is_found_again(tmp_path):
    with (
        RedisCluster(tmp_path) as cluster,
        Relay(cluster.nodes[0]) as relay,
        Histories(relay.url) as histories,
    ):
        histories.add_to_all(USERS, "before")
        cluster.change_addresses()
        relay.target = cluster.nodes[0]
        assert histories.once_available(USERS) == [["before"]] * len(USERS)
