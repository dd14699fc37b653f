"""Logs as JSON lines on standard error. They name routes, never paths, ids or keys."""

import asyncio
import logging
import sys
from datetime import UTC, datetime
from typing import Any

import orjson

LINES_PER_WRITE = 12  # stays within a pipe's atomic write, so that workers' lines do not mix


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            "message": record.getMessage(),
            "pid": record.process,
        }
        if request_id := getattr(record, "request_id", None):
            entry["request_id"] = request_id
        if record.exc_info:
            entry["traceback"] = self.formatException(record.exc_info)
        return orjson.dumps(entry).decode()


CONFIG: dict[str, Any] = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"json": {"()": JsonFormatter}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "json"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {"genet_service": {"level": "INFO"}},
}


class AccessLog:
    """One line a request. It bypasses `logging`, and the lines of a batch share a system call."""

    def __init__(self) -> None:
        self._lines: list[bytes] = []

    def add(self, request_id: str, method: str, route: str, status: int, seconds: float) -> None:
        if not self._lines:
            asyncio.get_running_loop().call_soon(self._flush)
        entry = {
            "time": datetime.now(UTC),
            "level": "info",
            "message": "request",
            "request_id": request_id,
            "method": method,
            "route": route,
            "status": status,
            "ms": int(seconds * 1e5) / 100,
        }
        self._lines.append(orjson.dumps(entry, option=orjson.OPT_APPEND_NEWLINE))
        if len(self._lines) >= LINES_PER_WRITE:
            self._flush()

    def _flush(self) -> None:
        if lines := self._lines:
            self._lines = []
            sys.stderr.buffer.write(b"".join(lines))
            sys.stderr.buffer.flush()
