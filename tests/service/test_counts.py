"""Live counts in operation: several workers and replicas, restarts, swaps and outages."""

import signal
import time
import uuid
from contextlib import closing

import pytest
from numpy.testing import assert_equal

from genet_core.engine import Engine
from genet_core.registry.versions import Versions
from genet_core.serialisation.folder import load_model
from genet_service.archive.archiving import archive
from genet_service.archive.opening import open_served
from genet_service.local import Recommender
from genet_service.runtime.counting import CountFollower, encoded
from genet_service.store import signals
from genet_service.store.location import open_store
from genet_service.store.model import Arrival
from tests.publishing import publish
from tests.service.processes import PATIENT, RedisServer, Service, until

ASKED = [("/recommend", {}), ("/trending", {}), ("/sequence/next", {"user_id": "u1"})]


@pytest.fixture(params=[None, "redis_server", "redis_cluster"])
def url(request):
    return request.param and request.getfixturevalue(request.param).url


def surge(service, item_id, people):
    events = [
        {"user_id": f"{item_id}-{n}", "item_id": item_id, "event_id": n} for n in range(people)
    ]
    return service.post("/events", events=events)


def lists(service):
    """Over a new connection, so from any worker."""
    with service.client() as http:
        return [http.post(path, json=body).json()["items"] for path, body in ASKED]


def follow(service, version):
    until(lambda: service.post("/recommend")["model_version"] == version)


def test_replicas_agree_and_a_restart_changes_nothing(models, url):
    prefix = uuid.uuid4().hex
    options = ("--redis", url, "--redis-prefix", prefix) if url else ()
    with Service(models, *options, *PATIENT) as one, Service(models, *options, *PATIENT) as other:
        before = one.post("/trending", candidates=["i230"])["items"]
        for n in range(12):
            one.post("/sequence/next", session_id=f"s{n}", item_id="i230")
        assert one.post("/trending", candidates=["i230"])["items"] != before
        surge(other, "i231", 100)
        assert other.ids("/trending")[0] == other.ids()[0] == "i231"
        assert surge(one, "i231", 100)["duplicates"] == 100
        time.sleep(1)
        agreed = until(lambda: (found := lists(one)) == lists(other) and found, 3)
    with Service(models, *options, *PATIENT) as restarted:
        assert lists(restarted) == agreed
    with Recommender(models, redis=url) as recommender:
        assert recommender.trending().item_ids == [item["item_id"] for item in agreed[1]]


def test_a_swap_counts_no_learnt_event_again_and_a_rollback_loses_none(models, shop_model):
    with Service(models, *PATIENT) as service:
        untouched = service.post("/trending", candidates=["i230", "i231"])["items"]
        surge(service, "i230", 100)
        counted = lists(service)
        with closing(open_served(Versions(models), None, None)) as keeper:
            absorbed = archive(keeper).absorbed(())
        follow(service, publish(shop_model, models, absorbed=absorbed))  # as if it had learnt them
        assert service.post("/trending", candidates=["i230", "i231"])["items"] == untouched
        follow(service, Versions(models).rollback())
        assert lists(service) == counted


def test_the_last_counts_serve_while_the_store_is_down_and_outlast_its_loss(models, tmp_path):
    with RedisServer(tmp_path) as redis, Service(models, "--redis", redis.url) as service:
        surge(service, "i230", 100)
        counted = service.post("/trending")["items"]
        with closing(open_served(Versions(models), redis.url, None)) as keeper:
            archive(keeper)
        redis.kill()
        reply = service.post("/trending")
        assert (reply["degraded"], reply["items"]) == (True, counted)
        redis.start()
        until(lambda: service.metric("genet_store_recoveries_total"))
        assert service.post("/trending")["items"] == counted


def test_a_worker_that_stops_shares_its_last_events(models):
    with Service(models, *PATIENT) as service:
        service.add("ann", "i230")
        counted = lists(service)
        service.process.send_signal(signal.SIGTERM)
        service.process.wait(30)
    with Service(models, *PATIENT) as service:
        assert lists(service) == counted


def test_snapshots_bound_the_log_and_give_what_the_whole_log_gave(
    shop_model, tmp_path, url, monkeypatch
):
    def follower():
        return CountFollower(Engine(model).catalogue.counts, {})

    monkeypatch.setattr(signals, "PART", 50_000)
    model = load_model(shop_model)
    running, asleep = follower(), follower()
    with closing(open_store(tmp_path, url, uuid.uuid4().hex)) as store:
        for turn in range(20):
            events = [(Arrival(f"p{turn}-{n}", None, f"i{230 + n}"), 1, ["i1"]) for n in range(20)]
            named = [(f"turn{turn}", signals.record_of(events, newest=turn))]
            store.signals.exchange(0, named)
            running.follow(store.signals.exchange(running.position, named))  # sent again
            if turn % 2 == 0:
                store.signals.put_snapshot("v", running.position, encoded(*running.saved()))
        assert len(store.signals.exchange(0).records) == 2 * signals.SNAPSHOTS_KEPT - 1
        (started := follower()).load(store.signals, "v")
        asleep.catch_up(store.signals)
        assert len(set(store.guard.backend.keys("snapshot:")) - {"snapshot:claim"}) == 1
    assert_equal(started.saved(), running.saved())
    assert running.saved()[0].trends.tallies[-1, 4] == 20
    assert (asleep.outdated, started.outdated, running.outdated) == (True, False, False)


def test_a_timestamp_that_is_no_time_is_refused(sqlite_service):
    reply = sqlite_service.http.post("/trending", json={"timestamp": "soon"})
    assert (reply.status_code, reply.json()["errors"][0]["field"]) == (422, "timestamp")
    assert sqlite_service.ids("/sequence/next", user_id="u1", timestamp="2027-01-02T09:30:00Z")
