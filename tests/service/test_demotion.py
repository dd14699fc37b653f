"""A Redis that is no cluster hands over to its replica, and keeps its connections open."""

import pytest

from genet_service.store.model import StoreUnavailable
from tests.service.histories import Histories
from tests.service.processes import PATIENT, RIGHTS, RedisServer, until
from tests.service.relay import Relay

OPTIONS = "--repl-diskless-sync-delay", "0", "--user", "shop", "on", ">hunter2", *RIGHTS.split()


@pytest.fixture
def old(tmp_path):
    with RedisServer(tmp_path / "old", *OPTIONS) as server:
        yield server


@pytest.fixture
def new(old, tmp_path):
    following = "--replicaof", "127.0.0.1", str(old.port)
    with RedisServer(tmp_path / "new", *OPTIONS, *following) as server:
        until(lambda: old.client.info("replication").get("slave0", {}).get("state") == "online")
        yield server


@pytest.fixture
def histories(old, new):
    with Histories(old.url) as histories:
        histories.add("u", "before")
        assert histories.of("u") == ["before"]
        fail_over(old)
        yield histories


def fail_over(primary):
    primary.client.execute_command("FAILOVER")
    until(lambda: primary.client.info("replication")["master_failover_state"] == "no-failover")
    assert primary.client.info("replication")["role"] == "slave"


def test_the_primary_that_a_demoted_node_names_takes_the_writes(histories, old, new):
    histories.add("u", "after")
    assert histories.of("u") == ["before", "after"]
    # It is still found after a restart, when the node that the URL names is gone.
    old.kill()
    new.client.save()
    new.kill()
    with pytest.raises(StoreUnavailable):
        histories.of("u")
    new.start()
    new.client.replicaof("no", "one")
    assert histories.of("u") == ["before", "after"]


@pytest.mark.parametrize("serves_stale_data", ["yes", "no"])
def test_a_replica_is_never_read(histories, old, new, serves_stale_data):
    old.client.config_set("replica-serve-stale-data", serves_stale_data)
    new.kill()
    until(lambda: old.client.info("replication")["master_link_status"] == "down")
    with pytest.raises(StoreUnavailable, match=str(new.port)):
        histories.of("u")
    with pytest.raises(StoreUnavailable, match=str(new.port)):
        list(histories.backend.keys("u"))
    old.client.replicaof("no", "one")
    assert histories.of("u") == ["before"]


def test_probes_say_degraded_until_the_address_leads_to_the_new_primary(new_service, old, new):
    """This user may not ask the demoted node for its primary."""

    def status():
        return service.http.get("/health/ready").json()["status"]

    with (
        Relay(old) as relay,
        new_service("--redis", f"redis://shop:hunter2@{relay.address}", *PATIENT) as service,
    ):
        service.add("someone", "i1")
        fail_over(old)
        until(lambda: status() == "degraded")
        assert service.post("/recommend", user_id="someone")["degraded"]
        relay.target = new
        until(lambda: status() != "degraded")
        service.add("someone", "i2")
        assert service.history("someone") == ["i1", "i2"]
        assert "is a replica" in service.log.read_text()
        assert "hunter2" not in service.log.read_text()
