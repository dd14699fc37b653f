"""The outermost ASGI layer, which every request passes: access, limits, metrics and logs.

It hands POST bodies straight to their FastAPI endpoints, parsed by pydantic-core: FastAPI's own
routing, parsing and serialising would cost more than making a list does.
"""

import logging
import re
from collections.abc import Awaitable, Callable
from random import randbytes
from time import perf_counter
from typing import Any, get_type_hints

import orjson
from fastapi import FastAPI
from fastapi.routing import APIRoute
from pydantic import ValidationError
from starlette.types import Message, Receive, Scope, Send

from genet_core.errors import GenetError
from genet_service.fields import MAX_BODY_BYTES, MAX_BODY_VALUES
from genet_service.http import problems
from genet_service.http.access import SAFE_METHODS, Access, Headers, read_only
from genet_service.http.problems import Problem
from genet_service.refusals import refusals
from genet_service.runtime.batching import overloaded
from genet_service.runtime.worker import Worker
from genet_service.schemas import Body
from genet_service.telemetry.access_log import AccessLog

Endpoint = Callable[[Any], Awaitable[Any]]

SMALL_BODY = 2**16  # bytes
BYTES_HELD = 64 * 2**20  # by all the larger bodies together
REQUEST_ID = re.compile(rb"[\w.:=/+-]{1,128}")
UNMETERED = frozenset({"/health/live", "/health/ready", "/metrics"})
JSON = b"application/json"
GZIP_MAGIC = b"\x1f\x8b"

log = logging.getLogger(__name__)


class Exchange:
    """One request and its reply. It gives back its `slots` and `held` bytes when it ends."""

    def __init__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self.started = perf_counter()
        self.scope, self.receive, self.send = scope, receive, send
        self.headers: Headers = dict(scope["headers"])
        given = self.headers.get(b"x-request-id")
        self.id = given.decode() if given and REQUEST_ID.fullmatch(given) else randbytes(8).hex()
        self.route = "other"
        self.status = self.slots = self.held = 0


class Gateway:
    def __init__(self, app: FastAPI, worker: Worker) -> None:
        self._app, self._worker = app, worker
        settings = worker.settings
        self._access = Access(settings.api_key, settings.read_key)
        self._access_log = AccessLog(settings.access_log)
        self._free_slots, self._free_bytes = settings.max_pending, BYTES_HELD
        self._posts: dict[str, tuple[type[Body], Endpoint]] = {
            route.path: (get_type_hints(route.endpoint)["body"], route.endpoint)
            for route in app.routes
            if isinstance(route, APIRoute) and "POST" in (route.methods or ())
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._live(receive, send)
            return
        exchange = Exchange(scope, receive, send)
        try:
            await self._dispatch(exchange)
        except Exception as error:
            await self._fail(exchange, error)
        finally:
            self._free_slots += exchange.slots
            self._free_bytes += exchange.held

    async def _live(self, receive: Receive, send: Send) -> None:
        await receive()
        try:
            await self._worker.start()
        except (GenetError, OSError) as error:
            await send({"type": "lifespan.startup.failed", "message": str(error)})
            return
        await send({"type": "lifespan.startup.complete"})
        await receive()
        await self._worker.stop()
        await send({"type": "lifespan.shutdown.complete"})

    async def _dispatch(self, exchange: Exchange) -> None:
        path, method = exchange.scope["path"], exchange.scope["method"]
        if post := self._posts.get(path):
            exchange.route = path
        may_write = self._access.admit(method, path, exchange.headers)
        if post and method == "POST":
            schema, endpoint = post
            content = await self._read_body(exchange)
            self._take_slot(exchange)
            body = _parse(schema, content, exchange.headers)
            if not may_write and body.writes:
                raise read_only()
            await self._reply(exchange, 200, JSON, await endpoint(body))
        elif method not in SAFE_METHODS and not may_write:
            raise read_only()
        else:
            if path not in UNMETERED:
                self._take_slot(exchange)
            await self._forward(exchange)

    def _take_slot(self, exchange: Exchange) -> None:
        if self._free_slots <= 0:
            raise overloaded()
        self._free_slots -= 1
        exchange.slots = 1

    async def _read_body(self, exchange: Exchange) -> bytes:
        headers = exchange.headers
        if not headers.get(b"content-type", JSON).lower().startswith(JSON):
            raise Problem(415, "send the body as JSON, with Content-Type: application/json")
        length = int(headers.get(b"content-length", MAX_BODY_BYTES))
        if large := length > SMALL_BODY:
            _check_size(length)
        chunks = []
        while (message := await exchange.receive())["type"] == "http.request":
            chunks.append(message["body"])
            if large:
                self._hold(exchange, len(message["body"]))
            if not message["more_body"]:
                return b"".join(chunks)
            if refusal := exchange.scope["state"].get(problems.REFUSAL):
                raise refusal
        raise Problem(400, "the connection closed before the body was whole")

    def _hold(self, exchange: Exchange, size: int) -> None:
        """Large bodies share a budget of memory until they are answered."""
        exchange.held += size
        self._free_bytes -= size
        _check_size(exchange.held)
        if self._free_bytes < 0 and exchange.held > SMALL_BODY:
            raise overloaded()

    async def _forward(self, exchange: Exchange) -> None:
        async def send(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [
                    *message["headers"],
                    *self._conclude(exchange, message["status"]),
                ]
            await exchange.send(message)

        await self._app(exchange.scope, exchange.receive, send)

    async def _fail(self, exchange: Exchange, error: Exception) -> None:
        if (problem := problems.as_problem(error)) is None:
            log.error("a request failed", exc_info=error, extra={"request_id": exchange.id})
            problem = Problem(500, "this is a bug: the log has the cause under this request_id")
        if not exchange.status:
            document, media_type = problem.document(exchange.id), problems.MEDIA_TYPE.encode()
            await self._reply(exchange, problem.status, media_type, document, *problem.headers())

    async def _reply(
        self, exchange: Exchange, status: int, media_type: bytes, reply: Any, *extra: Any
    ) -> None:
        body = orjson.dumps(reply)
        headers = [(b"content-type", media_type), (b"content-length", b"%d" % len(body)), *extra]
        headers += self._conclude(exchange, status)
        await exchange.send({"type": "http.response.start", "status": status, "headers": headers})
        await exchange.send({"type": "http.response.body", "body": body})

    def _conclude(self, exchange: Exchange, status: int) -> list[tuple[bytes, bytes]]:
        """Count and log a reply before it leaves, and give the headers that every reply has."""
        exchange.status, seconds = status, perf_counter() - exchange.started
        route = getattr(exchange.scope.get("route"), "path_format", exchange.route)
        if route not in UNMETERED:
            self._access_log.add((exchange.id, exchange.scope["method"], route, status, seconds))
        return [(b"x-request-id", exchange.id.encode())]


def _check_size(size: int) -> None:
    if size > MAX_BODY_BYTES:
        raise Problem(413, f"body: the limit is {MAX_BODY_BYTES >> 20} MiB: send fewer rows")


def _parse(schema: type[Body], content: bytes, headers: Headers) -> Body:
    """Millions of tiny values would take far more memory than their bytes, so count them first."""
    if len(content) > MAX_BODY_VALUES and sum(map(content.count, b",[{")) > MAX_BODY_VALUES:
        raise Problem(
            413,
            f"body: the limit is {MAX_BODY_VALUES:,} values, counted by commas and levels of "
            "nesting: send fewer rows",
        )
    try:
        return schema.model_validate_json(content or b"{}")
    except ValidationError as error:
        _refuse_compressed(content, headers)
        raise problems.unusable(refusals(error)) from None


def _refuse_compressed(content: bytes, headers: Headers) -> None:
    """The header alone is no proof, as some clients name a character set in it."""
    declared = b"content-encoding" in headers and not content.lstrip().startswith(b"{")
    if declared or content.startswith(GZIP_MAGIC):
        raise Problem(415, "the body is compressed: send plain JSON, with no Content-Encoding")
