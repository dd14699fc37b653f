"""A Redis that is no cluster: finds its primary, and finds it again after a failover."""

from collections.abc import Iterator
from contextlib import closing
from typing import Any

from redis.exceptions import ConnectionError as RedisConnectionError
from redis.exceptions import MasterDownError, ReadOnlyError, RedisError, ResponseError
from redis.exceptions import TimeoutError as RedisTimeout

from genet_service.store.redis_node import Commands, Node, exchange
from genet_service.store.redis_url import Options

LONGEST_CHAIN = 4  # servers, as a replica may follow another replica
FROM_A_REPLICA = ReadOnlyError, MasterDownError


class Primary:
    """`node` is the primary as last seen. Thread-safe."""

    def __init__(self, options: Options) -> None:
        self._options = options
        self.node = Node(options)
        self._in_doubt = True
        self._inspected: str | None = None

    def send(self, commands: Commands) -> dict[str, Any]:
        """A replica has written nothing of what it refuses, so that alone is sent again."""
        try:
            return self._attempt(commands)
        except FROM_A_REPLICA:
            self._inspected = None  # The next primary may have the same address.
            return self._attempt(commands)

    def scan(self, pattern: str) -> Iterator[bytes]:
        self._locate()
        return self.node.scan(pattern)

    def close(self) -> None:
        self.node.close()

    def _attempt(self, commands: Commands) -> dict[str, Any]:
        if self._in_doubt:
            self._locate()
        try:
            return exchange({self.node: commands})
        except (*FROM_A_REPLICA, RedisConnectionError, RedisTimeout):
            self._in_doubt = True
            raise

    def _locate(self) -> None:
        """Start from the URL or, if that leads nowhere, from the last primary."""
        try:
            found = Node(_primary_behind(self._options))
        except RedisError:
            if self.node.options is self._options:
                raise
            found = Node(_primary_behind(self.node.options))
        last, self.node = self.node, found
        last.close()
        if self._inspected != found.name:
            found.warn_if_forgetful()
        self._inspected, self._in_doubt = found.name, False


def _primary_behind(options: Options) -> Options:
    """Asks over new connections, as a proxy or a DNS name may now lead elsewhere."""
    for _ in range(LONGEST_CHAIN):
        with closing(Node(options)) as node:
            if node.hello()[b"role"] == b"master":
                return options
            try:
                info = node.report("INFO", "replication")
            except ResponseError:
                raise RedisError(
                    f"{node.name} is a replica, and does not tell this user of its primary: "
                    "name the primary in --redis, or allow INFO"
                ) from None
        if "master_host" in info:  # Or it has just been promoted.
            options = node.options_for(info["master_host"], int(info["master_port"]))
    raise RedisError("it is a replica that leads to no primary")
