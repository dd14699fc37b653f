"""uvicorn's HTTP/1.1, with limits on what a client may send and on how long it may take.

It also answers a client that offers an upgrade, or that has closed its half of the connection.
"""

import asyncio
import logging
from random import randbytes
from typing import Any

import httptools
import orjson
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol, RequestResponseCycle

from genet_service.fields import CLIENT_TIMEOUT, MAX_HEAD_BYTES, MAX_HEADERS, MAX_PIPELINED
from genet_service.http import problems
from genet_service.http.connections import Awaiting, Connections, Wait
from genet_service.http.problems import Problem

MALFORMED = "the request is not valid HTTP/1.1, which is all that the service speaks"
HEAD_LIMIT = (
    f"the limit for the URL and headers is {MAX_HEAD_BYTES >> 10} KiB and {MAX_HEADERS} headers, "
    "and likewise for trailers or a chunk's extension"
)

log = logging.getLogger(__name__)


class HttpProtocol(HttpToolsProtocol):
    """One connection. `scope` is the last request begun, and `cycle` the last with a whole head.

    What runs for every request names its base class, since `super()` costs more than the call.
    """

    _open = Connections()  # shared by all the connections of this worker

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._room = MAX_HEAD_BYTES  # left until the head ends, or more of the body comes
        self._received: object = None  # the scope of the last whole request
        self._answering: RequestResponseCycle | None = None
        self._refusal: Problem | None = None
        self._open.add(self)

    def connection_lost(self, exc: Exception | None) -> None:
        """uvicorn tells only the last of pipelined requests, not the one being answered."""
        self._open.discard(self)
        if self._answering:
            self._answering.disconnected = True
        super().connection_lost(exc)

    def eof_received(self) -> bool:  # type: ignore[override]
        """Stay open for the replies that are due."""
        if self.scope is not self._received and not self._refusal:
            self._refuse(Problem(400, "the connection closed before the request was whole"))
        if not self._refusal:
            self.shutdown()
        return True

    def data_received(self, data: bytes) -> None:  # type: ignore[override]
        """The parser would hold a header of any length, so it gets only what there is room for."""
        while data and not self._refusal:
            piece, data = data[: self._room], data[self._room :]
            self._room -= len(piece)
            try:
                self.parser.feed_data(piece)
            except httptools.HttpParserUpgrade as upgrade:
                data = self._decline_upgrade() + piece[upgrade.args[0] :] + data
            except httptools.HttpParserError as error:
                raised = error.__context__  # by one of the callbacks below
                self._refuse(raised if isinstance(raised, Problem) else Problem(400, MALFORMED))
            else:
                unfinished = self.scope is not self._received
                if not self._room or (unfinished and len(self.headers) > MAX_HEADERS):
                    self._refuse(Problem(431, HEAD_LIMIT))

    def on_headers_complete(self) -> None:
        self._room = MAX_HEAD_BYTES
        if len(self.headers) > MAX_HEADERS:
            raise Problem(431, HEAD_LIMIT)
        if len(self.pipeline) >= MAX_PIPELINED:
            raise Problem(429, f"the limit is {MAX_PIPELINED} pipelined requests: read the replies")
        if not self.parser.should_upgrade():
            HttpToolsProtocol.on_headers_complete(self)
        elif self.parser.get_method() == b"CONNECT":
            raise Problem(501, "this is no proxy: CONNECT is not served")

    def on_body(self, body: bytes) -> None:
        self._room = MAX_HEAD_BYTES
        HttpToolsProtocol.on_body(self, body)

    def on_message_complete(self) -> None:
        self._room, self._received = MAX_HEAD_BYTES, self.scope
        if not self.parser.should_upgrade():
            HttpToolsProtocol.on_message_complete(self)

    def _start_asgi_task(self, cycle: RequestResponseCycle, app: Any) -> None:
        self._answering = cycle
        HttpToolsProtocol._start_asgi_task(self, cycle, app)

    def on_response_complete(self) -> None:
        """As in uvicorn, less its keep-alive timer, which the sweep replaces."""
        self._answering = None
        if self.transport.is_closing():
            return
        self.flow.resume_reading()
        if self.pipeline:
            self._start_asgi_task(*self.pipeline.pop())
        elif self._refusal:
            self._send_and_close(self._refusal)

    def wait(self) -> Wait | None:
        if unsent := self.transport.get_write_buffer_size():
            return Wait(Awaiting.CLIENT_READING, (self.cycle, unsent))
        if self._answering and not self._answering.more_body:
            return None
        if self.scope is not self._received:
            return Wait(Awaiting.REST_OF_REQUEST, self.cycle)
        return Wait(Awaiting.NEXT_REQUEST if self.cycle else Awaiting.FIRST_REQUEST, self.cycle)

    def time_out(self) -> None:
        if self._refusal or self.wait() != Wait(Awaiting.REST_OF_REQUEST, self.cycle):
            self.drop()
        else:
            self._refuse(Problem(408, f"the request did not arrive within {CLIENT_TIMEOUT} s"))

    def drop(self) -> None:
        self.transport.abort()

    def _decline_upgrade(self) -> bytes:
        """httptools skips the body of an upgrade, so a new parser gets the head without it."""
        method, version = self.parser.get_method(), self.parser.get_http_version().encode()
        self.parser = httptools.HttpRequestParser(self)
        self.parser.set_dangerous_leniencies(lenient_data_after_close=True)  # as uvicorn does
        headers = [header for header in self.headers if header[0] != b"upgrade"]
        return _head(b"%s %s HTTP/%s" % (method, self.url, version), headers)

    def _refuse(self, problem: Problem) -> None:
        """Parse no more, and end with this problem once the earlier requests have their replies."""
        self._refusal = problem
        if self.cycle and self.cycle.scope is self.scope and self.scope is not self._received:
            # The gateway is waiting for this body, so it sends the reply.
            self.scope["state"][problems.REFUSAL] = problem
            self.cycle.message_event.set()
            self.shutdown()
        elif not self._answering:
            self._send_and_close(problem)

    def _send_and_close(self, problem: Problem) -> None:
        request_id = randbytes(8).hex()
        log.warning("%d: %s", problem.status, problem.detail, extra={"request_id": request_id})
        document = problem.document(request_id)
        body = orjson.dumps(document)
        headers = [
            (b"content-type", problems.MEDIA_TYPE.encode()),
            (b"content-length", b"%d" % len(body)),
            (b"x-request-id", request_id.encode()),
            (b"connection", b"close"),
        ]
        status_line = f"HTTP/1.1 {problem.status} {document['title']}".encode()
        self.transport.write(_head(status_line, headers) + body)
        self.transport.close()


def _head(first_line: bytes, headers: list[tuple[bytes, bytes]]) -> bytes:
    return b"\r\n".join([first_line, *map(b":".join, headers), b"\r\n"])
