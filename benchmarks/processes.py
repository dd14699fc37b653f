"""Starts servers and commands, and measures the processes that they run as."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import click
import psutil

GENET = (sys.executable, "-m", "genet_cli")
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}

Command = Sequence[str | Path]


class Cost(NamedTuple):
    """`peak` is the resident memory of a command and its children, in bytes, sampled at 20 Hz."""

    seconds: float
    peak: int
    output: str


def run(command: Command) -> Cost:
    """Run a command to its end. If it fails, so does the benchmark, with the command's output."""
    with tempfile.TemporaryFile("w+") as log:
        started, peak = time.perf_counter(), 0
        with subprocess.Popen(command, stdout=log, stderr=log) as process:
            while process.returncode is None:
                with suppress(psutil.Error):
                    peak = max(peak, sum(one.memory_info().rss for one in _family(process.pid)))
                with suppress(subprocess.TimeoutExpired):
                    process.wait(0.05)
        seconds = time.perf_counter() - started
        log.seek(0)
        output = log.read()
    if process.returncode:
        raise click.ClickException(f"{' '.join(map(str, command))} failed:\n{output[-4000:]}")
    return Cost(seconds, peak, output)


@contextmanager
def server(command: Command, variables: Mapping[str, str]) -> Iterator[int]:
    """Keep a one-threaded server running in a process group of its own. Gives its pid."""
    environment = {**os.environ, **ONE_THREAD, **variables}
    with subprocess.Popen(
        command, env=environment, stdout=subprocess.DEVNULL, start_new_session=True
    ) as process:
        try:
            yield process.pid
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def cpu_seconds(pids: Sequence[int]) -> float:
    """User and system time so far, of these processes and all their living children."""
    return sum(sum(process.cpu_times()[:2]) for pid in pids for process in _family(pid))


def _family(pid: int) -> list[psutil.Process]:
    parent = psutil.Process(pid)
    return [parent, *parent.children(recursive=True)]
