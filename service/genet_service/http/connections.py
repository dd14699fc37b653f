"""A worker's open connections: when they time out, and which of them go when there are too many."""

import asyncio
import logging
import resource
from collections import defaultdict
from enum import Enum, auto
from math import ceil
from time import monotonic
from typing import NamedTuple, Protocol

from genet_service.fields import CLIENT_TIMEOUT, IDLE_TIMEOUT, MAX_CONNECTIONS

SWEEP_INTERVAL = CLIENT_TIMEOUT / 30  # seconds; one sweep costs far less than a timer a request
OWN_FILES = 384  # kept free for the store, the pages, and the mapped arrays of a few versions
SHARE_DROPPED = 0.25  # Dropping many at once spares the next arrivals a search of their own.

log = logging.getLogger(__name__)


class Awaiting(Enum):
    FIRST_REQUEST = auto()
    NEXT_REQUEST = auto()
    REST_OF_REQUEST = auto()
    CLIENT_READING = auto()


TIMEOUTS = {
    Awaiting.FIRST_REQUEST: IDLE_TIMEOUT,
    Awaiting.NEXT_REQUEST: IDLE_TIMEOUT,
    Awaiting.REST_OF_REQUEST: CLIENT_TIMEOUT,
    Awaiting.CLIENT_READING: CLIENT_TIMEOUT,
}


class Wait(NamedTuple):
    """What a connection needs from its client. Any change of `progress` restarts the clock."""

    awaiting: Awaiting
    progress: object = None


class Connection(Protocol):
    def wait(self) -> Wait | None:
        """None while it is the service's turn."""

    def time_out(self) -> None: ...

    def drop(self) -> None: ...


class Connections:
    def __init__(self) -> None:
        files = _raise_file_limit(MAX_CONNECTIONS + OWN_FILES)
        self._capacity = max(files - OWN_FILES, files // 2)
        self._waits: dict[Connection, tuple[Wait | None, float]] = {}
        self._sweeper: asyncio.Task[None] | None = None

    def add(self, connection: Connection) -> None:
        self._sweeper = self._sweeper or asyncio.create_task(self._sweep())
        self._waits[connection] = None, monotonic()
        if len(self._waits) > self._capacity:
            self._make_room()

    def discard(self, connection: Connection) -> None:
        self._waits.pop(connection, None)

    async def _sweep(self) -> None:
        while True:
            await asyncio.sleep(SWEEP_INTERVAL)
            for connection, awaiting, seconds in self._waiting():
                if seconds > TIMEOUTS[awaiting]:
                    connection.time_out()

    def _make_room(self) -> None:
        """Drop the oldest of the most common kind, so that a flood displaces only its like."""
        kinds = defaultdict(list)
        for connection, awaiting, _ in sorted(self._waiting(), key=lambda one: -one[2]):
            kinds[awaiting].append(connection)
        crowd = max(kinds.values(), key=len)
        dropped = crowd[: ceil(len(crowd) * SHARE_DROPPED)]
        for connection in dropped:
            self.discard(connection)
            connection.drop()
        log.warning("over %d connections: dropped %d that waited", self._capacity, len(dropped))

    def _waiting(self) -> list[tuple[Connection, Awaiting, float]]:
        """Those that wait for their client, with the seconds since that was first seen."""
        now, waiting = monotonic(), []
        for connection, (before, since) in self._waits.items():
            if (wait := connection.wait()) != before:
                self._waits[connection] = wait, (since := now)
            if wait:
                waiting.append((connection, wait.awaiting, now - since))
        return waiting


def _raise_file_limit(wanted: int) -> int:
    """Gives how many of the wanted open files the system allows."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    allowed = min(wanted, hard)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, allowed), hard))
    return allowed
