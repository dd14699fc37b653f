"""Load on a loopback server, made by wrk."""

import json
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import click
import httpx

from benchmarks.processes import cpu_seconds

CONNECTIONS = 32
SCRIPT = Path(__file__).with_suffix(".lua")


class Request(NamedTuple):
    """A POST, or without a body a GET."""

    path: str
    body: dict[str, Any] | None = None

    @property
    def method(self) -> str:
        return "GET" if self.body is None else "POST"

    def line(self) -> str:
        return f"{self.method}\t{self.path}\t{'' if self.body is None else json.dumps(self.body)}\n"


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
    url = f"http://127.0.0.1:{target.port}"
    _try_once(url, requests[0])
    pause_ms = 1000 * connections / rate if rate else 0
    with tempfile.NamedTemporaryFile("w") as file:
        file.writelines(request.line() for request in requests)
        file.flush()
        command = ["wrk", "-t1", f"-c{connections}", f"-d{seconds}", "--timeout=60", f"-s{SCRIPT}"]
        command += [url, "--", file.name, str(pause_ms)]
        before = cpu_seconds(target.pids)
        output = subprocess.check_output(command, text=True)
        cpu = cpu_seconds(target.pids) - before
    failed, count, duration, median, p99 = map(int, output.splitlines()[-1].split())
    if not count:
        raise click.ClickException(f"{requests[0].path} gave no reply in time: raise --seconds")
    if failed:
        raise click.ClickException(f"{requests[0].path} did not answer every request:\n{output}")
    return Figures(count / duration * 1e6, cpu / count * 1000, median / 1000, p99 / 1000)


def warm_up(target: Target, requests: Sequence[Request]) -> None:
    load(target, requests, 1, connections=4)


def busy_and_alone(
    target: Target, requests: Sequence[Request], seconds: int
) -> tuple[Figures, Figures]:
    """The figures at 32 connections, and at one."""
    return load(target, requests, seconds), load(target, requests, seconds, connections=1)


def _try_once(url: str, request: Request) -> None:
    """Shows why a request is refused, and waits out whatever the last run left queued."""
    with httpx.Client(base_url=url, timeout=120, trust_env=False) as http:
        reply = http.request(request.method, request.path, json=request.body)
    if not reply.is_success:
        raise click.ClickException(f"{request.path} answered {reply.status_code}: {reply.text}")
