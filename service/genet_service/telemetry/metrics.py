"""Prometheus metrics, summed over all workers. No label holds an id or anything a caller chose.

`server.py` sets PROMETHEUS_MULTIPROC_DIR before this module is imported.
"""

import os
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector, mark_process_dead

SECONDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)

REQUESTS = Counter("genet_requests", "Requests answered.", ["route", "status"])
REQUEST_SECONDS = Histogram("genet_request_seconds", "Time to answer.", ["route"], buckets=SECONDS)
STAGE_SECONDS = Histogram(
    "genet_stage_seconds",
    "Time of a batch in each stage: queue, store and score.",
    ["stage"],
    buckets=SECONDS,
)
LISTS = Counter("genet_lists", "Lists served.", ["route", "source", "model_version"])
CLICKS = Counter("genet_clicks", "Events with a recommendation_id.", ["route", "model_version"])
DEGRADED = Counter("genet_degraded_lists", "Lists made without the live state.")
EVENTS = Counter("genet_events", "Events stored.")
SHED = Counter("genet_shed_requests", "Requests refused for lack of capacity.")
STORE_ERRORS = Counter("genet_store_errors", "Calls to the store that failed or ran late.")
RECOVERIES = Counter("genet_store_recoveries", "Reloads after the store had lost something.")
STORE_UP = Gauge("genet_store_up", "1 if every worker can read.", multiprocess_mode="livemin")
BACKLOG = Gauge(
    "genet_event_backlog", "Events not yet archived.", multiprocess_mode="livemostrecent"
)
MODEL_WORKERS = Gauge(
    "genet_model_workers",
    "Workers that serve a version.",
    ["model_version"],
    multiprocess_mode="livesum",
)
MODEL_AGE = Gauge(
    "genet_model_age_seconds", "Age of the served version.", multiprocess_mode="livemax"
)
MODEL_FAILURES = Counter("genet_model_load_failures", "Attempts to load a version that failed.")
NEWEST_REFUSED = Gauge(
    "genet_newest_version_refused",
    "1 while the newest version is one that validation refused, and is not current.",
    multiprocess_mode="livemostrecent",
)


@cache
def series(metric: Counter | Gauge | Histogram, *labels: object) -> Any:
    """`metric.labels(...)` at a tenth of the cost."""
    return metric.labels(*labels)


def scrape() -> bytes:
    folder = Path(os.environ["PROMETHEUS_MULTIPROC_DIR"])
    for pid in {int(path.stem.rpartition("_")[2]) for path in folder.glob("gauge_live*.db")}:
        _forget_if_dead(pid)
    registry = CollectorRegistry()
    MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    return generate_latest(registry)


def _forget_if_dead(pid: int) -> None:
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        with suppress(FileNotFoundError):  # Another worker's scrape may get there first.
            mark_process_dead(pid)  # type: ignore[no-untyped-call]
