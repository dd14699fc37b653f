"""Soak a service in mixed traffic at a fixed rate, with model swaps, and report any drift.

    python -m benchmarks.soak MODELS [--minutes 10] [--rate 50]

It serves a copy of the models folder on loopback with two workers and its own redis-server, and
prints a line of JSON for each tenth of the run, then a summary and any warnings of the service.
Needs the `dev` extra.
"""

import argparse
import json
import random
import shutil
import statistics
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from genet_core.registry.versions import Versions
from tests.service.processes import RedisServer, Service

PERIODS = 10
SWAPS_A_PERIOD = 2


class Traffic:
    """Lists for sampled and new users, sessions, events and edits. Counts what was acknowledged."""

    def __init__(self, service: Any) -> None:
        self._http, self._random = service.http, random.Random(0)
        self._users = service.http.get("/model").json()["sample_users"]
        self._items = service.ids(k=200)
        self.outcomes: Counter[str] = Counter()

    def send(self, n: int) -> float:
        path, body = self._request(n)
        started = time.perf_counter()
        reply = self._http.post(path, json=body)
        seconds = time.perf_counter() - started
        self.outcomes[str(reply.status_code)] += 1
        if reply.is_success:
            self.outcomes["degraded"] += reply.json().get("degraded", False)
            self.outcomes["events"] += len(body.get("events", ())) + ("event_id" in body)
        return seconds

    def _request(self, n: int) -> tuple[str, dict[str, Any]]:
        pick = self._random.choice
        user, item = pick([pick(self._users), f"soak-{n // 20}"]), pick(self._items)
        event = {"item_id": item, "event_id": n}
        requests: list[tuple[int, str, dict[str, Any]]] = [
            (35, "/recommend", {"user_id": user}),
            (5, "/recommend", {"user_id": user, "explain": True, "paginate": True}),
            (30, "/sequence/next", {"session_id": n // 20, **event}),
            (10, "/similar", {"item_id": item, "diversity": 0.3}),
            (18, "/events", {"events": [{"user_id": user, **event}]}),
            (1, "/items", {"items": [{"item_id": f"soak-{n}", "attributes": {"title": "Soak"}}]}),
            (1, "/users", {"users": [{"user_id": f"soak-{n}", "friends": [user]}]}),
        ]
        _, path, body = self._random.choices(requests, [share for share, _, _ in requests])[0]
        return path, body


def swap(models: Path, scratch: Path) -> None:
    """Publish the current version again under a new id, and make that current."""
    versions = Versions(models)
    ignored = shutil.ignore_patterns("manifest.json")
    staged = shutil.copytree(versions.open().folder, scratch / "staged", ignore=ignored)
    versions.promote(versions.publish(staged).version)
    shutil.rmtree(staged)
    versions.prune(keep=2)


def paced(traffic: Traffic, first: int, count: int, rate: float) -> list[float]:
    started, seconds = time.monotonic(), []
    for n in range(count):
        time.sleep(max(0, started + n / rate - time.monotonic()))
        seconds.append(traffic.send(first + n))
    return seconds


def report(service: Any, redis: Any, seconds: list[float]) -> dict[str, Any]:
    percentiles = statistics.quantiles(seconds, n=100)
    return {
        "p50_ms": round(percentiles[49] * 1000, 1),
        "p99_ms": round(percentiles[98] * 1000, 1),
        "workers_mib": [worker.memory_info().rss >> 20 for worker in service.workers()],
        "open_files": [worker.num_fds() for worker in service.workers()],
        "redis_mib": round(redis.client.info("memory")["used_memory"] / 2**20, 1),
        "longest_stalls_ms": {
            cause.decode(): longest for cause, _, _, longest in redis.client.latency_latest()
        },
    }


def soak(source: Path, minutes: float, rate: float) -> None:
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        models = shutil.copytree(
            source, scratch / "models", ignore=shutil.ignore_patterns("live.*", "archive")
        )
        durable = (
            "--appendonly",
            "yes",
            "--appendfsync",
            "always",
            "--latency-monitor-threshold",
            "20",
        )
        redis = stack.enter_context(RedisServer(scratch / "redis", *durable))
        service = stack.enter_context(Service(models, "--workers", "2", "--redis", redis.url))
        traffic, everything = Traffic(service), list[float]()
        count = max(2, round(minutes * 60 * rate / PERIODS / SWAPS_A_PERIOD))
        for period in range(1, PERIODS + 1):
            first = len(everything)
            for _ in range(SWAPS_A_PERIOD):
                swap(models, scratch)
                everything += paced(traffic, len(everything), count, rate)
            figures = report(service, redis, everything[first:])
            print(json.dumps({"period": period, **figures}), flush=True)
        stored = {"events_stored": int(service.metric("genet_event_backlog"))}
        print(json.dumps({**traffic.outcomes, **stored, **report(service, redis, everything)}))
        for line in service.log.read_text().splitlines():
            if '"level":"info"' not in line:
                print(line)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=(__doc__ or "").splitlines()[0])
    parser.add_argument("models", type=Path)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--rate", type=float, default=50, help="requests a second")
    arguments = parser.parse_args()
    soak(arguments.models, arguments.minutes, arguments.rate)
