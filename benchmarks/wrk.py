"""Load on a loopback server, made by wrk."""

import json
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import click

from benchmarks.processes import cpu_seconds

CONNECTIONS = 32
SCRIPT = Path(__file__).with_suffix(".lua")


class Request(NamedTuple):
    """A POST, or without a body a GET."""

    path: str
    body: dict[str, Any] | None = None

    def line(self) -> str:
        if self.body is None:
            return f"GET\t{self.path}\t\n"
        return f"POST\t{self.path}\t{json.dumps(self.body)}\n"


class Target(NamedTuple):
    """A server on loopback, and the processes whose CPU time counts as its own."""

    port: int
    pids: Sequence[int]


class Figures(NamedTuple):
    rate: float
    cpu_ms: float
    median_ms: float
    p99_ms: float


def load(
    target: Target,
    requests: Sequence[Request],
    seconds: int,
    connections: int = CONNECTIONS,
    rate: float | None = None,
) -> Figures:
    """Send requests picked at random: back to back, or at random moments at about `rate`."""
    if not shutil.which("wrk"):
        raise click.ClickException("this benchmark needs wrk on PATH")
    pause_ms = 1000 * connections / rate if rate else 0
    with tempfile.NamedTemporaryFile("w") as file:
        file.writelines(request.line() for request in requests)
        file.flush()
        command = ["wrk", "-t1", f"-c{connections}", f"-d{seconds}", "--timeout=60", f"-s{SCRIPT}"]
        command += [f"http://127.0.0.1:{target.port}", "--", file.name, str(pause_ms)]
        before = cpu_seconds(target.pids)
        output = subprocess.check_output(command, text=True)
        cpu = cpu_seconds(target.pids) - before
    failed, count, duration, median, p99 = map(int, output.splitlines()[-1].split())
    if failed or not count:
        raise click.ClickException(f"{requests[0].path} did not answer every request:\n{output}")
    return Figures(count / duration * 1e6, cpu / count * 1000, median / 1000, p99 / 1000)


def busy_and_alone(
    target: Target, requests: Sequence[Request], seconds: int
) -> tuple[Figures, Figures]:
    """After a second's warm-up: the figures at 32 connections, and at one."""
    load(target, requests, 1)
    return load(target, requests, seconds), load(target, requests, seconds, connections=1)
