"""Counts and logs finished requests, all those of one turn of the event loop together."""

import asyncio
import sys
from collections import Counter
from datetime import UTC, datetime

import orjson

from genet_service.telemetry import metrics

LINES_PER_WRITE = 12  # A pipe writes this many at once, so the workers' lines do not mix.

Entry = tuple[str, str, str, int, float]
"""request id, method, route, status, seconds"""


class AccessLog:
    """Its lines match those of `logs`, at a fraction of the cost of the `logging` module."""

    def __init__(self, access_log: bool) -> None:
        self._access_log = access_log
        self._entries: list[Entry] = []

    def add(self, entry: Entry) -> None:
        if not self._entries:
            asyncio.get_running_loop().call_soon(self._flush)
        self._entries.append(entry)

    def _flush(self) -> None:
        entries, self._entries = self._entries, []
        for (route, status), count in Counter([entry[2:4] for entry in entries]).items():
            metrics.series(metrics.REQUESTS, route, status).inc(count)
        for _, _, route, _, seconds in entries:
            metrics.series(metrics.REQUEST_SECONDS, route).observe(seconds)
        if self._access_log:
            _write_lines(entries)


def _write_lines(entries: list[Entry]) -> None:
    now = datetime.now(UTC)
    lines = [
        orjson.dumps(
            {
                "time": now,
                "level": "info",
                "message": "request",
                "request_id": request_id,
                "method": method,
                "route": route,
                "status": status,
                "ms": round(seconds * 1000, 2),
            }
        )
        for request_id, method, route, status, seconds in entries
    ]
    for start in range(0, len(lines), LINES_PER_WRITE):
        sys.stderr.buffer.write(b"\n".join(lines[start : start + LINES_PER_WRITE]) + b"\n")
        sys.stderr.buffer.flush()
