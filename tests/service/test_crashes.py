"""The service killed, stopped, slow to start or overloaded."""

import socket
import sys
import time

import httpx
import psutil
import pytest

from tests.service.load import Writer, burst, repeating
from tests.service.processes import PATIENT, Service, until


def test_killing_workers_or_the_whole_service_loses_and_doubles_nothing(models):
    with Service(models, "--workers", "2", *PATIENT) as service:
        with Writer(service, "a") as one, Writer(service, "b") as other, repeating(one, other):
            until(one.advanced())
            for worker in (workers := service.workers()):
                worker.suspend()
            time.sleep(1)  # so that they die while the supervisor waits for their sign of life
            for worker in workers:
                worker.kill()
            until(one.advanced(), 60)
            until(lambda: service.log.read_text().count("serving version") == 4, 60)
            assert service.metric("genet_model_workers") == 2
            service.kill()
            service.start()
            until(one.advanced())
            until(other.advanced())
        for writer in (one, other):
            assert writer.failures
            assert service.history(writer.user_id) == writer.acknowledged

        orphans = service.workers()
        service.process.kill()
        until(lambda: not any(map(_runs, orphans)))


def _runs(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def _refuses_connections(service):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", service.port)) != 0


def test_overload_is_shed_and_sigterm_finishes_what_is_in_flight(models):
    with Service(models, "--max-pending", "20", *PATIENT) as service:
        replies = burst(service, "/recommend", {"user_id": "u1", "k": 20, "explain": True}, 400)
        assert {reply.status for reply in replies} == {200, 503}
        shed = [reply for reply in replies if reply.status == 503]
        print(f"{len(shed)} of 400 shed, within {max(reply.seconds for reply in shed):.3f} s")
        assert all("retry-after: 1" in reply.head for reply in shed)
        assert service.metric("genet_shed_requests_total") == len(shed)

        def slow_body():
            yield b'{"events": [{"user_id": "late", '
            time.sleep(0.5)
            service.process.terminate()
            until(lambda: _refuses_connections(service))
            yield b'"item_id": "i1"}]}'

        assert service.http.post("/events", content=slow_body()).json()["accepted"] == 1
        assert service.process.wait(30) == 0
        assert not list(models.parent.glob("genet-metrics-*"))


def test_large_bodies_share_a_budget_of_memory(sqlite_service):
    """Bodies that are never finished hold memory until their connections close."""
    head = b"POST /events HTTP/1.1\r\nHost: localhost\r\nContent-Length: 8000000\r\n\r\n"
    address = "127.0.0.1", sqlite_service.port
    before = sqlite_service.metric("genet_shed_requests_total")
    connections = [socket.create_connection(address) for _ in range(24)]
    try:
        for connection in connections:
            connection.sendall(head + b" " * 7_000_000)
        until(lambda: sqlite_service.metric("genet_shed_requests_total") >= before + 4)
        assert len(sqlite_service.ids()) == 10
    finally:
        for connection in connections:
            connection.close()
    until(
        lambda: sqlite_service.http.post("/recommend", content=b" " * 7_000_000 + b"{}").is_success
    )


SLOW_LOAD = """
import ctypes, os
if "GENET_WORKER_SETTINGS" in os.environ:
    import genet_service.runtime.worker as worker
    open_version = worker.Worker._open

    def slowly(self, version):
        ctypes.PyDLL(None).sleep(8)  # holds the interpreter lock, as a long C call does
        return open_version(self, version)

    worker.Worker._open = slowly
"""


def test_a_slow_load_restarts_no_worker_and_is_not_ready(models, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(SLOW_LOAD)
    service = Service(models, "--workers", "2", env={"PYTHONPATH": str(tmp_path)}).launch()
    try:
        workers = until(lambda: len(found := service.workers()) == 2 and found, 60)
        time.sleep(6)
        with pytest.raises(httpx.TransportError):
            service.http.get("/health/ready", timeout=1)
        assert set(service.wait().workers()) == set(workers)
    finally:
        service.kill()


@pytest.mark.skipif(sys.platform != "linux", reason="reads memory maps")
def test_workers_load_no_torch(sqlite_service):
    libraries = [m.path for worker in sqlite_service.workers() for m in worker.memory_maps()]
    assert any("faiss" in path for path in libraries)
    assert not any("/torch/" in path for path in libraries)
