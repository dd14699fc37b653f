"""Traffic for the fault tests. All of it goes to a test's own service, and ends with the test."""

import asyncio
import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count
from typing import NamedTuple

import httpx


class Reply(NamedTuple):
    status: int
    head: str
    body: dict
    seconds: float


@contextmanager
def repeating(*steps):
    """Call each step over and over with a rising number, each in a thread of its own."""
    stop = threading.Event()

    def repeat(step):
        for n in count():
            step(n)
            if stop.wait(0.002):
                return

    with ThreadPoolExecutor(len(steps)) as pool:
        running = [pool.submit(repeat, step) for step in steps]
        try:
            yield
        finally:
            stop.set()
        for step in running:
            step.result()


class Writer:
    """A step that sends one user's events in order, resending each until it is acknowledged."""

    def __init__(self, service, user_id):
        self.url, self.user_id = service.url, user_id
        self.http = service.client()
        self.acknowledged, self.failures = [], 0

    def __call__(self, _):
        item_id = str(len(self.acknowledged))
        event = {"user_id": self.user_id, "item_id": item_id, "event_id": item_id}
        try:
            status = self.http.post("/events", json={"events": [event]}).status_code
        except httpx.TransportError:
            status = 503
        assert status in (200, 503)
        self.acknowledged += [item_id] * (status == 200)
        self.failures += status == 503

    def advanced(self, by=20):
        """A condition that holds once so many more events are acknowledged."""
        target = len(self.acknowledged) + by
        return lambda: len(self.acknowledged) >= target

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.http.close()


def burst(service, path, body, connections):
    """Open the connections, then send one request on each at the same moment."""
    content = json.dumps(body).encode()
    request = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(content)}\r\n\r\n"

    async def ask(reader, writer):
        started = time.monotonic()
        writer.write(request.encode() + content)
        head = (await reader.readuntil(b"\r\n\r\n")).decode()
        length = int(head.partition("content-length: ")[2].split()[0])
        answer = json.loads(await reader.readexactly(length))
        seconds = time.monotonic() - started
        writer.transport.abort()
        return Reply(int(head.split()[1]), head, answer, seconds)

    async def ask_all():
        opened = [
            await asyncio.open_connection("127.0.0.1", service.port) for _ in range(connections)
        ]
        return await asyncio.wait_for(asyncio.gather(*(ask(*pair) for pair in opened)), 60)

    return asyncio.run(ask_all())
