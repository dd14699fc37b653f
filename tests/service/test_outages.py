"""Redis stopped, frozen, full or killed, under a service with the default deadline."""

import signal
import time
from contextlib import contextmanager

import pytest

from tests.cli.running import genet
from tests.service.histories import Histories
from tests.service.load import Writer, burst, repeating
from tests.service.processes import RedisServer, until

DURABLE = ("--appendonly", "yes", "--appendfsync", "always", "--maxmemory-policy", "noeviction")
DEADLINE = 4 * 0.25  # the promise, with room for a busy test machine
WRITES = [
    ("POST", "/events", {"events": [{"user_id": "writer", "item_id": "i1", "event_id": "e"}]}),
    ("POST", "/sequence/next", {"user_id": "writer", "item_id": "i1", "event_id": "e"}),
    ("POST", "/items", {"items": [{"item_id": "i1"}]}),
    ("POST", "/users", {"users": [{"user_id": "writer", "attributes": {"a": "b"}}]}),
    ("DELETE", "/users/nobody", None),
]


@pytest.fixture(scope="module")
def redis(tmp_path_factory):
    with RedisServer(tmp_path_factory.mktemp("durable"), *DURABLE) as server:
        yield server


@pytest.fixture(scope="module")
def service(new_service, redis):
    with new_service("--workers", "2", "--redis", redis.url) as service:
        yield service


@contextmanager
def stopped(redis):
    redis.kill()
    try:
        yield
    finally:
        redis.start()


@contextmanager
def frozen(redis):
    redis.process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        redis.process.send_signal(signal.SIGCONT)


def recovered(service):
    until(lambda: service.metric("genet_store_up") == 1)
    until(lambda: not any(r.body["degraded"] for r in burst(service, "/recommend", {}, 8)))


def assert_writes_are_refused(service):
    for method, path, body in WRITES:
        reply = service.http.request(method, path, json=body)
        assert (path, reply.status_code, reply.headers.get("retry-after")) == (path, 503, "1")


@pytest.mark.parametrize(("outage", "erased"), [(stopped, "u11"), (frozen, "u12")])
def test_lists_degrade_in_time_and_recover_unaided(service, redis, outage, erased):
    recovered(service)
    top = service.ids(user_id="u1")[0]
    service.http.delete(f"/users/{erased}").raise_for_status()
    service.post("/items", items=[{"item_id": top, "hidden": True}])
    with outage(redis):
        replies = burst(service, "/recommend", {"user_id": "u1"}, 300)
        assert {(reply.status, reply.body["degraded"]) for reply in replies} == {(200, True)}
        print(
            f"slowest of 300 degraded lists: {(slowest := max(r.seconds for r in replies)):.3f} s"
        )
        assert slowest < DEADLINE
        for reply in replies:
            listed = [item["item_id"] for item in reply.body["items"]]
            assert (top in listed, len(listed), reply.body["source"]) == (False, 10, "history")
        forgotten = burst(service, "/sequence/next", {"user_id": erased}, 20)
        assert {reply.body["source"] for reply in forgotten} == {"popular"}
        assert service.post("/recommend", paginate=True)["next_cursor"] is None
        assert_writes_are_refused(service)
        assert service.http.get("/health/ready").json()["status"] == "degraded"
        assert service.metric("genet_store_up") == 0 < service.metric("genet_store_errors_total")
    started = time.monotonic()
    recovered(service)
    print(f"recovered after {time.monotonic() - started:.2f} s")
    until(lambda: service.http.request(*WRITES[0][:2], json=WRITES[0][2]).is_success)
    assert service.history("writer") == ["i1"]


def test_a_full_redis_refuses_writes_and_serves_reads(service, redis, fresh):
    recovered(service)
    service.add(name := fresh(), "i5")
    for mark in redis.client.keys("*:once:*"):  # Or the writes would be answered as duplicates.
        redis.client.delete(mark)
    redis.client.config_set("maxmemory", 1)
    try:
        assert_writes_are_refused(service)
        genet("archive", "--models", service.models, "--redis", redis.url)
        assert service.metric("genet_event_backlog") == 0
        reply = until(lambda: not (r := service.post("/recommend", user_id=name))["degraded"] and r)
        assert reply["source"] == "history"
        assert service.post("/recommend", paginate=True)["degraded"]
    finally:
        redis.client.config_set("maxmemory", 0)
    service.add(name, "i6")
    assert service.history(name) == ["i5", "i6"]


def test_killing_redis_loses_and_doubles_no_acknowledged_event(service, redis, fresh):
    with Writer(service, fresh()) as writer, repeating(writer):
        for _ in range(3):
            until(writer.advanced())
            with stopped(redis):
                time.sleep(0.1)
        until(writer.advanced())
    recovered(service)
    assert writer.failures
    assert service.history(writer.user_id) == writer.acknowledged


def test_every_key_expires_or_is_capped(service, redis):
    recovered(service)
    for start in range(0, 10_000, 1000):
        numbers = range(start, start + 1000)
        events = [{"session_id": n, "item_id": f"unposted-{n}", "event_id": n} for n in numbers]
        service.post("/events", events=events)
    service.post("/events", events=[{"session_id": 1, "item_id": "i3"}] * 8)
    service.post("/sequence/next", session_id=1, item_id="i2", paginate=True)
    until(lambda: redis.client.keys("*memo:session*"))
    keys = redis.client.keys()
    with redis.client.pipeline() as pipeline:
        for key in keys:
            pipeline.ttl(key)
        lasting = [key for key, ttl in zip(keys, pipeline.execute(), strict=True) if ttl == -1]
    kinds = {key.decode().split(":")[2] for key in lasting}
    assert len(keys) > 20_000 > 500 > len(lasting)
    assert redis.client.zcard("genet:{64}:changes") < 100
    assert kinds <= {
        "kinds",
        "signals",
        "snapshots",
        "snapshot",
        "clock",
        "changes",
        "log",
        "store",
        "user",
        "profile",
        "item",
        "first",
        "erased",
    }


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        (DURABLE, []),
        ((), ["set appendonly yes"]),
        (
            (*DURABLE, "--maxmemory", "1gb", "--maxmemory-policy", "allkeys-lru"),
            ["set its policy to noeviction"],
        ),
        ((*DURABLE, "--maxmemory-policy", "volatile-lru"), ["set its policy to noeviction"]),
    ],
)
def test_a_redis_that_may_forget_is_reported(options, advice, tmp_path, caplog):
    with RedisServer(tmp_path, *options) as redis, Histories(redis.url) as histories:
        histories.add("u", "A")
        histories.add("u", "B")
    assert [message.rpartition(": ")[2] for message in caplog.messages] == advice
