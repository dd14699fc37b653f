"""Real Redis servers and real services, each on a free loopback port."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress

import httpx
import psutil
import pytest
import redis
from prometheus_client.parser import text_string_to_metric_families
from redis.backoff import NoBackoff
from redis.retry import Retry

PATIENT = ("--store-timeout", "10")  # so that a busy test machine degrades no list


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def until(condition, seconds=20):
    """Poll until the condition gives something true, and return that."""
    deadline = time.monotonic() + seconds
    while True:
        with suppress(httpx.TransportError, redis.ConnectionError):
            if result := condition():
                return result
        assert time.monotonic() < deadline, f"still false after {seconds} s"
        time.sleep(0.05)


class RedisServer:
    def __init__(self, folder, *options):
        if not shutil.which("redis-server"):
            pytest.skip("redis-server is not installed")
        folder.mkdir(parents=True, exist_ok=True)
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}"
        self.client = redis.Redis(port=self.port, host="127.0.0.1", retry=Retry(NoBackoff(), 0))
        self._command = ["redis-server", "--bind", "127.0.0.1", "--port", str(self.port)]
        self._command += ["--dir", str(folder), "--save", "", *options]

    def start(self):
        self.process = subprocess.Popen(self._command, stdout=subprocess.DEVNULL)
        until(self.client.ping)
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.client.close()

    __enter__ = start

    def __exit__(self, *_):
        self.kill()


class Service:
    """`genet serve` in a process group of its own. `http` is a client of it."""

    def __init__(self, models, *options, env=None):
        self.models, self.port = models, free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.log = models.parent / f"service-{self.port}.log"
        self._command = [sys.executable, "-m", "genet_cli", "serve", "--models", str(models)]
        self._command += ["--port", str(self.port), *options]
        self._workers = (
            int(options[options.index("--workers") + 1]) if "--workers" in options else 1
        )
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("GENET_")}
        self._env = inherited | {"TMPDIR": str(models.parent)} | (env or {})

    def launch(self):
        with self.log.open("wb") as log:
            self.process = subprocess.Popen(
                self._command, env=self._env, stdout=log, stderr=log, start_new_session=True
            )
        self.http = self.client()
        return self

    def wait(self):
        """Until every worker serves. The first start on a machine compiles the kernels."""

        def ready():
            assert self.process.poll() is None, self.log.read_text()
            loaded = self.log.read_text().count("serving version") >= self._workers
            return loaded and self.http.get("/health/ready").is_success

        until(ready, 240)
        return self

    def start(self):
        return self.launch().wait()

    def kill(self):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        self.http.close()

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.kill()
            raise

    def __exit__(self, *_):
        self.kill()

    def client(self, **options):
        return httpx.Client(base_url=self.url, timeout=30, trust_env=False, verify=False, **options)

    def workers(self):
        main = psutil.Process(self.process.pid)
        spawned = []
        for child in main.children():
            with suppress(psutil.Error):
                spawned += [child] if "spawn_main" in " ".join(child.cmdline()) else []
        return spawned or [main]

    def post(self, path, **body):
        reply = self.http.post(path, json=body)
        assert reply.status_code == 200, reply.text
        return reply.json()

    def ids(self, path="/recommend", **body):
        return [item["item_id"] for item in self.post(path, **body)["items"]]

    def add(self, user_id, *item_ids, **fields):
        events = [{"user_id": user_id, "item_id": item_id, **fields} for item_id in item_ids]
        return self.post("/events", events=events)

    def history(self, user_id):
        reply = self.http.get(f"/users/{user_id}", params={"limit": 10_000})
        assert reply.status_code == 200, reply.text
        return [event["item_id"] for event in reply.json()["history"]]

    def metric(self, name, **labels):
        families = text_string_to_metric_families(self.http.get("/metrics").text)
        samples = (sample for family in families for sample in family.samples)
        return sum(
            s.value for s in samples if s.name == name and labels.items() <= s.labels.items()
        )
