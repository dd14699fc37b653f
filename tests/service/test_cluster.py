"""Two replicas of the service over a real Redis Cluster of three primaries and three replicas."""

import time
from contextlib import ExitStack, closing

import pytest

from genet_service.store.location import open_store
from tests.service.load import Writer, repeating
from tests.service.processes import PATIENT, RedisCluster, Service, until


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("replicated")
    with RedisCluster(folder, "--cluster-node-timeout", "1500", replicas=1) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def nodes(cluster):
    return cluster.nodes


@pytest.fixture(scope="module")
def replicas(nodes, new_service):
    options = "--redis", nodes[0].url, *PATIENT
    with new_service(*options) as one, Service(one.models, *options) as other:
        yield one, other


def test_what_one_replica_takes_the_other_serves(nodes, replicas):
    one, other = replicas
    names = [f"{{{n}}}" for n in range(200)]
    one.post("/events", events=[{"session_id": name, "item_id": "i1"} for name in names])
    other.post("/events", events=[{"user_id": n, "session_id": n, "item_id": "i2"} for n in names])
    assert [one.history(name) for name in names[:20]] == [["i1", "i2"]] * 20
    one.post("/items", items=[{"item_id": "new"}, {"item_id": "i9", "hidden": True}])
    assert other.ids(candidates=["new", "i9"]) == ["new"]
    cursor = one.post("/recommend", paginate=True)["next_cursor"]
    assert not set(one.ids()) & set(other.ids(cursor=cursor))
    one.post("/users", users=[{"user_id": "host", "friends": names}])
    other.http.delete(f"/users/{names[0]}").raise_for_status()
    assert one.http.get("/users/host").json()["friends"] == sorted(names[1:])
    with closing(open_store(one.models, nodes[1].url)) as store:
        assert store.backlog() == 398
    assert all(node.client.dbsize() for node in nodes)


def test_a_migration_that_is_held_half_way_gives_no_wrong_answer(cluster, replicas, fresh):
    one, _ = replicas
    one.add(name := fresh(), "i1", "i2")
    (key,) = {key for node in cluster.nodes for key in node.client.keys(f"*}}:user:{name}")}
    with cluster.migrating(key):
        assert one.post("/recommend", user_id=name)["degraded"]
        events = [{"user_id": name, "item_id": "refused"}]
        assert one.http.post("/events", json={"events": events}).status_code == 503
    one.add(name, "i3")
    assert one.history(name) == ["i1", "i2", "i3"]


def test_a_failover_under_load_fails_no_list_and_needs_no_restart(nodes, replicas):
    """The node that dies is the one that the services were pointed at."""
    assert nodes[0].client.info("replication")["role"] == "master"

    def ask(n):
        assert len(replicas[n % 2].ids(user_id=f"u{n % 100}")) == 10

    with ExitStack() as stack:
        writers = [stack.enter_context(Writer(replicas[n % 2], f"writer{n}")) for n in range(6)]
        with repeating(ask, *writers):
            for writer in writers:
                until(writer.advanced())
            nodes[0].kill()
            killed = time.monotonic()
            for writer in writers:
                until(writer.advanced(), 60)
    print(f"all writers went on after {time.monotonic() - killed:.1f} s")
    assert any(writer.failures for writer in writers)
    for service in replicas:
        until(lambda service=service: not service.post("/recommend", user_id="u1")["degraded"])
    for writer in writers:
        history = replicas[0].history(writer.user_id)
        assert history == sorted(set(history), key=int)
        assert history[-20:] == writer.acknowledged[-20:]
        lost = set(writer.acknowledged) - set(history)
        print(f"{len(lost)} of {len(writer.acknowledged)} acknowledged events lost")
        assert len(lost) <= 5  # replication is asynchronous
