"""One Redis server, over bare connections: redis-py's cluster client resends what timed out."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any

from redis import ConnectionPool, UnixDomainSocketConnection
from redis.exceptions import NoScriptError, ResponseError

from genet_service.store.redis_url import Options

SCAN_STEP = 1000

Command = tuple[Any, ...]
Commands = Mapping[str, Command]
"""By the key that each declares."""

log = logging.getLogger(__name__)


class Node:
    """Thread-safe. Nothing here sends a command twice."""

    def __init__(self, options: Options) -> None:
        self.options = options
        self.host: str = options.get("host", "localhost")
        self.name: str = options.get("path") or f"{self.host}:{options.get('port', 6379)}"
        self._pool = ConnectionPool(**options)
        self._closed = False

    def options_for(self, host: str, port: int) -> Options:
        """Those of another server, which takes the same credentials."""
        options = self.options | {"host": host, "port": port}
        if options.get("connection_class") is UnixDomainSocketConnection:
            del options["connection_class"], options["path"]
        return options

    @contextmanager
    def connection(self) -> Iterator[Any]:
        """One that fails is closed, as a reply that is still due would pass for the next."""
        connection: Any = self._pool.get_connection()
        try:
            yield connection
        except BaseException:
            connection.disconnect()
            raise
        finally:
            self._pool.release(connection)
            if self._closed:
                self.disconnect()

    def call(self, *command: Any) -> Any:
        with self.connection() as connection:
            connection.send_command(*command)
            return connection.read_response()

    def hello(self) -> dict[bytes, Any]:
        """Its `mode` and `role`, among others. Any user may ask."""
        reply = self.call("HELLO")
        return reply if isinstance(reply, dict) else dict(zip(reply[::2], reply[1::2], strict=True))

    def report(self, *command: str) -> dict[str, str]:
        """The reply to INFO or CLUSTER INFO."""
        lines = (line.partition(":") for line in self.call(*command).decode().splitlines())
        return {name: value for name, _, value in lines}

    def scan(self, pattern: str) -> Iterator[bytes]:
        """Over one connection, as the address may come to lead to another server."""
        with self.connection() as connection:
            cursor = 0
            while True:
                connection.send_command("SCAN", cursor, "MATCH", pattern, "COUNT", SCAN_STEP)
                cursor, keys = connection.read_response()
                yield from keys
                if not int(cursor):
                    return

    def warn_if_forgetful(self) -> None:
        try:
            info = self.report("INFO")
        except ResponseError:
            log.info("Redis at %s refuses INFO, so its durability is not checked", self.name)
            return
        if (policy := info.get("maxmemory_policy", "noeviction")) != "noeviction":
            advice = "Redis at %s may evict live state under %s: set its policy to noeviction"
            log.warning(advice, self.name, policy)
        if info.get("aof_enabled") == "0":
            advice = "Redis at %s loses its latest writes if it dies: set appendonly yes"
            log.warning(advice, self.name)

    def disconnect(self) -> None:
        """Close the idle connections."""
        self._pool.disconnect(inuse_connections=False)

    def close(self) -> None:
        """Calls that are under way finish first."""
        self._closed = True
        self.disconnect()


def exchange(routed: Mapping[Node, Commands], *refusals: type[ResponseError]) -> dict[str, Any]:
    """Send each node its commands, all in one round trip, and give the replies by key.

    NOSCRIPT and the `refusals` are given as replies. Any other error is raised.
    """
    with ExitStack() as stack:
        lines = [(stack.enter_context(node.connection()), routed[node]) for node in routed]
        for connection, commands in lines:
            connection.send_packed_command(connection.pack_commands(commands.values()))
        replies = {key: _reply(connection) for connection, commands in lines for key in commands}
    for reply in replies.values():
        if isinstance(reply, ResponseError) and not isinstance(reply, (NoScriptError, *refusals)):
            raise reply
    return replies


def _reply(connection: Any) -> Any:
    try:
        return connection.read_response()
    except ResponseError as error:
        return error
