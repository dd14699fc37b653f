"""Clients that stall, fall silent or pile up lose their connections, and no one else does."""

import os
import resource
import select
import sqlite3
import time
from contextlib import ExitStack, closing

import psutil
import pytest

from tests.service.processes import PATIENT, until
from tests.service.wire import CHUNKED, Wire, head, post

LIST = post("/recommend", {"k": 1})
SHORT_TIMEOUTS = """
from genet_service import fields
fields.CLIENT_TIMEOUT, fields.IDLE_TIMEOUT = 1, 2
"""
FEW_FILES = """
import resource
resource.setrlimit(resource.RLIMIT_NOFILE, (256, 1024))
"""


@pytest.fixture(scope="module")
def service_after(new_service, tmp_path_factory):
    """Makes a service whose process runs some code first."""

    def make(code):
        (folder := tmp_path_factory.mktemp("site")).joinpath("sitecustomize.py").write_text(code)
        path = os.pathsep.join([str(folder), os.environ.get("PYTHONPATH", "")])
        return new_service(*PATIENT, env={"PYTHONPATH": path})

    return make


@pytest.fixture(scope="module")
def hasty(service_after):
    with service_after(SHORT_TIMEOUTS) as service:
        yield service


@pytest.fixture(scope="module")
def cramped(service_after):
    with service_after(FEW_FILES) as service:
        yield service


@pytest.fixture
def connect():
    """Opens connections that are closed when the test ends, with room for thousands."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 4096), hard))
    with ExitStack() as stack:
        yield lambda service: stack.enter_context(Wire(service))


def test_a_stalled_request_gets_408(hasty, connect):
    stalled = [LIST[:20], LIST[:-1], head("POST /recommend", CHUNKED) + b"2\r\n{}\r\n"]
    first = [connect(hasty).send(start) for start in stalled]
    later = [connect(hasty).send(LIST + start) for start in stalled]
    assert [wire.reply().status for wire in later] == [200] * 3
    assert all("within 1 s" in wire.problem(408) for wire in first + later)
    assert hasty.metric("genet_requests_total", route="/recommend", status="408") == 4


def test_a_trickle_does_not_put_off_the_time_out(hasty, connect):
    wire = connect(hasty).send(b"GET /")
    until(lambda: select.select([wire.socket], [], [], 0)[0] or not wire.send(b"x"))
    assert "within 1 s" in wire.problem(408)


def test_an_idle_connection_is_closed_and_one_in_use_is_not(hasty, connect):
    in_use, silent, used, refused = (connect(hasty) for _ in range(4))
    assert used.send(LIST).reply().status == 200
    assert refused.send(head("POST /items", "Content-Length: 99999999")).reply().status == 413
    for _ in range(50):
        assert in_use.send(LIST).reply().status == 200
        time.sleep(0.05)
    assert [wire.ends() for wire in (silent, used, refused)] == [True] * 3


def test_a_slow_answer_is_not_held_against_the_client(hasty, connect, fresh):
    with closing(sqlite3.connect(hasty.models / "live.sqlite")) as database:
        database.execute("BEGIN IMMEDIATE")
        wire = connect(hasty).send(post("/users", {"users": [{"user_id": fresh()}]}))
        assert connect(hasty).ends()
    assert wire.reply().status == 200


def test_a_client_that_reads_no_replies_is_dropped(hasty, connect):
    wire = connect(hasty).send(head("GET /docs/swagger-ui-bundle.js") * 50)
    address, worker = wire.socket.getsockname(), psutil.Process(hasty.process.pid)
    select.select([wire.socket], [], [], 20)
    until(lambda: address not in [connection.raddr for connection in worker.net_connections()])
    assert len(hasty.ids()) == 10
    assert "Traceback" not in hasty.log.read_text()


@pytest.mark.parametrize("sent", [b"", LIST[:20], LIST[:-1]], ids=["silent", "head", "body"])
def test_a_crowd_past_the_limit_on_files_displaces_only_its_oldest(cramped, connect, sent):
    regular = connect(cramped)
    assert regular.send(LIST).reply().status == 200
    crowd = []
    for _ in range(11):
        crowd += [connect(cramped).send(sent) for _ in range(100)]
        assert connect(cramped).send(head("GET /health/ready")).reply().status == 200
    assert crowd[0].ends()
    assert regular.send(LIST).reply().status == 200
    assert crowd[-400].send(LIST[len(sent) :]).reply().status == 200
    assert cramped.http.get("/").is_success
