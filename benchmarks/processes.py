"""Starts servers and commands, and measures the processes that they run as."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE, STDOUT
from threading import Event
from typing import NamedTuple

import click
import psutil

GENET = (sys.executable, "-m", "genet_cli")
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}

Command = Sequence[str | Path]


class Cost(NamedTuple):
    """`peak` is the resident memory of a command and its children, in bytes, sampled at 10 Hz."""

    seconds: float
    peak: int


def run(command: Command) -> Cost:
    """Run a command to its end. If it fails, so does the benchmark, with the command's output."""
    started, ended = time.perf_counter(), Event()
    with (
        subprocess.Popen(command, stdout=PIPE, stderr=STDOUT, text=True) as process,
        ThreadPoolExecutor() as pool,
    ):
        peak = pool.submit(_peak_memory, process.pid, ended)
        try:
            output = process.communicate()[0]
            seconds = time.perf_counter() - started
        finally:
            ended.set()
    if process.returncode:
        raise click.ClickException(f"{' '.join(map(str, command))} failed:\n{output[-4000:]}")
    return Cost(seconds, peak.result())


def _peak_memory(pid: int, ended: Event) -> int:
    peak = 0
    while not ended.wait(0.1):
        with suppress(psutil.Error):
            peak = max(peak, sum(process.memory_info().rss for process in _family(pid)))
    return peak


@contextmanager
def server(command: Command, variables: Mapping[str, str]) -> Iterator[int]:
    """Keep a one-threaded server running in a process group of its own. Gives its pid."""
    environment = {**os.environ, **ONE_THREAD, **variables}
    with subprocess.Popen(
        command, env=environment, stdout=DEVNULL, start_new_session=True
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
