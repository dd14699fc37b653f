"""Redis URLs, users and rights."""

import re
import traceback
from uuid import uuid4

import pytest

from genet_core.errors import GenetError
from genet_service.store.model import StoreUnavailable
from tests.service.histories import USERS, Histories
from tests.service.processes import RIGHTS, RedisServer


def assert_works(url):
    with Histories(url) as histories:
        histories.add_to_all(USERS, "A")
        for _ in ("from the pool", "over the held connection"):
            assert histories.of_all(USERS) == [["A"]] * len(USERS)
        assert set(histories.backend.keys("u")) == set(USERS)


def url_of_new_user(servers, rights):
    name = uuid4().hex
    for server in servers:
        server.client.execute_command("ACL", "SETUSER", name, "on", ">hunter2", *rights.split())
    return f"redis://{name}:hunter2@{servers[0].address}"


def refusal(url, kind):
    with pytest.raises(kind) as raised:
        assert_works(url)
    assert "hunter2" not in "".join(traceback.format_exception(raised.value))
    return str(raised.value)


@pytest.mark.parametrize("rights", ["~* +@all -@dangerous", RIGHTS], ids=["harmless", "fewest"])
def test_a_restricted_user_works(redis_server, valkey_server, redis_cluster, rights):
    for servers in ([redis_server], [valkey_server], redis_cluster.nodes):
        assert_works(url_of_new_user(servers, rights))


def test_known_options_work(redis_server, redis_cluster, guarded_redis, tmp_path_factory):
    assert_works(guarded_redis.url)
    assert_works(f"{redis_server.url}?db=3&protocol=2&socket_timeout=5&client_name=shop")
    assert_works(f"{redis_cluster.url}?protocol=2")
    folder = tmp_path_factory.mktemp("unix")
    with RedisServer(folder, "--unixsocket", str(folder / "socket")):
        assert_works(f"unix://{folder}/socket")


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("redis://:hunter2@127.0.0.1:1?ssl=true", "use rediss://"),
        ("redis://:hunter2@127.0.0.1:1?ssl_cert_reqs=none", "use rediss://"),
        ("rediss://:hunter2@127.0.0.1:1?pool=5", "unknown option `pool`"),
        ("redis://:hunter2@127.0.0.1:1?decode_responses=1", "unknown option `decode_responses`"),
        ("redis://:hunter2@127.0.0.1:1?socket_timeout=soon", "value for 'socket_timeout'"),
        ("redis://127.0.0.1:1?password=a&hunter2", "an unknown option"),
        ("redis://:hunter2/a@127.0.0.1:1", "percent-encoded"),
        ("redis://127.0.0.1:1/hunter2@127.0.0.1:1", "percent-encoded"),
        ("redis://127.0.0.1:1?hunter2@127.0.0.1:1", "percent-encoded"),
        ("http://:hunter2@127.0.0.1:1", "such as redis://"),
    ],
)
def test_a_bad_url_is_refused_with_its_cause_and_without_its_password(url, cause):
    assert cause in refusal(url, GenetError)


def test_a_wrong_or_missing_password_is_named(tmp_path):
    with RedisServer(tmp_path) as server:
        server.client.config_set("requirepass", "right")
        for credentials in (":hunter2@", "nobody:hunter2@", ""):
            said = refusal(f"redis://{credentials}{server.address}", StoreUnavailable)
            assert "password in --redis is wrong or missing" in said


@pytest.mark.parametrize(
    ("taken", "cause"),
    [
        ("-evalsha", "lacks a right.*'evalsha'"),
        ("resetkeys ~other:*", "lacks a right.*keys genet-"),
        ("-zadd", "can't run this command|no permissions to run"),
    ],
)
def test_a_missing_right_is_named(redis_server, taken, cause):
    url = url_of_new_user([redis_server], f"{RIGHTS} {taken}")
    assert re.search(cause, refusal(url, StoreUnavailable))


def test_an_untrusted_certificate_is_named(guarded_redis):
    url = guarded_redis.url.partition("?")[0]
    assert "certificate verify failed" in refusal(url, StoreUnavailable)
