"""The Redis back end: one script call for a whole batch, or one for each bucket in a cluster."""

import hashlib
import logging
import re
import threading
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from importlib.resources import files
from typing import Any
from urllib.parse import urlsplit

import orjson
from redis import Redis, RedisCluster
from redis.backoff import NoBackoff
from redis.exceptions import NoScriptError, RedisClusterException, RedisError
from redis.exceptions import TimeoutError as RedisTimeout
from redis.retry import Retry

from genet_core.errors import GenetError
from genet_service.store.backend import Late, Op
from genet_service.store.model import StoreUnavailable

SCRIPT = files("genet_service.store").joinpath("redis.lua").read_text()
DIGEST = hashlib.sha1(SCRIPT.encode(), usedforsecurity=False).hexdigest()
SOCKET_TIMEOUT = 2.0
SENT_AT_ONCE = 2**15  # bytes that a socket takes without blocking, even if Redis is frozen

log = logging.getLogger(__name__)


def public_url(url: str) -> str:
    """The URL without its credentials and options, fit for logs and files."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


class RedisBackend:
    """Connects on first use. The URL of any one node of a cluster opens the whole cluster."""

    def __init__(self, url: str, prefix: str) -> None:
        if not re.fullmatch(r"[\w.:-]{1,64}", prefix, re.ASCII):
            raise GenetError("--redis-prefix takes 1 to 64 letters, digits and the signs _ . : -")
        self._url, self._prefix = url, prefix
        self._client: Redis | RedisCluster | None = None
        self._held: Any = None
        self._connecting = threading.Lock()
        try:
            self._node = Redis.from_url(url, **_client_options())
        except ValueError:
            raise GenetError("--redis takes a URL such as redis://localhost:6379/0") from None

    @property
    def sharded(self) -> bool:
        with self._reaching() as client:
            return isinstance(client, RedisCluster)

    def execute(self, ops: Sequence[Op]) -> list[Any]:
        with self._reaching() as client:
            if not ops:
                return []
            if isinstance(client, RedisCluster):
                return self._scatter(client, ops)
            return list(self._call(client, ops))

    def keys(self, start: str) -> Iterator[str]:
        pattern = re.compile(rf"{re.escape(self._prefix)}:{{\d+}}:({start}.*)", re.DOTALL)
        with self._reaching() as client:
            for key in client.scan_iter(f"{self._prefix}:{{*}}:{start}*", 1000):
                if found := pattern.fullmatch(key.decode()):
                    yield found[1]

    def scrub(self) -> None:
        """Only a rewrite clears the append-only file, and that is the operator's to start."""

    def read(self, ops: Sequence[Op], patience: float) -> list[Any] | Late:
        """Over a connection that is held for this, which spares a thread and the pool."""
        held, arguments = self._held, self._arguments(ops)
        if held is None or len(arguments[-1]) > SENT_AT_ONCE:
            return partial(self._read_and_hold, ops)
        try:
            held.send_command("EVALSHA", DIGEST, *arguments)
            reply = held.read_response(timeout=patience, disconnect_on_error=False)
        except RedisTimeout:
            return partial(self._read_late, ops)
        except RedisError:
            self._let_go()
            return partial(self._read_and_hold, ops)
        return list(orjson.loads(reply))

    def close(self) -> None:
        if self._client is not None:
            self._client.close()
        self._node.close()

    @contextmanager
    def _reaching(self) -> Iterator[Redis | RedisCluster]:
        try:
            yield self._client or self._connect()
        except (RedisError, RedisClusterException) as error:
            raise StoreUnavailable(f"Redis at {public_url(self._url)}: {error}") from error

    def _read_late(self, ops: Sequence[Op]) -> list[Any]:
        try:
            return list(orjson.loads(self._held.read_response()))
        except RedisError:
            self._let_go()
            return self._read_and_hold(ops)

    def _read_and_hold(self, ops: Sequence[Op]) -> list[Any]:
        results = self.execute(ops)
        if self._held is None and self._client is self._node:
            with suppress(RedisError):
                self._held = self._node.connection_pool.get_connection()
        return results

    def _let_go(self) -> None:
        held, self._held = self._held, None
        held.disconnect()
        self._node.connection_pool.release(held)

    def _connect(self) -> Redis | RedisCluster:
        with self._connecting:
            if self._client is None:
                info: Any = self._node.info()
                _warn_if_forgetful(info)
                self._client = (
                    RedisCluster.from_url(self._url, **_client_options())
                    if info.get("cluster_enabled")
                    else self._node
                )
            return self._client

    def _arguments(self, ops: Sequence[Op]) -> tuple[Any, ...]:
        """The script's arguments, after one key that routes it to the bucket's node."""
        return 1, f"{self._prefix}:{{{ops[0][1]}}}:clock", self._prefix, orjson.dumps(ops)

    def _call(self, client: Any, ops: Sequence[Op]) -> Any:
        arguments = self._arguments(ops)
        try:
            return orjson.loads(client.execute_command("EVALSHA", DIGEST, *arguments))
        except NoScriptError:
            return orjson.loads(client.execute_command("EVAL", SCRIPT, *arguments))

    def _scatter(self, cluster: Any, ops: Sequence[Op]) -> list[Any]:
        groups: dict[int, list[Op]] = defaultdict(list)
        for op in ops:
            groups[op[1]].append(op)
        pipeline = cluster.pipeline()
        for group in groups.values():
            pipeline.execute_command("EVALSHA", DIGEST, *self._arguments(group))
        results = {}
        for bucket, reply in zip(groups, pipeline.execute(raise_on_error=False), strict=True):
            if isinstance(reply, NoScriptError):
                results[bucket] = iter(self._call(cluster, groups[bucket]))
            elif isinstance(reply, Exception):
                raise reply
            else:
                results[bucket] = iter(orjson.loads(reply))
        return [next(results[op[1]]) for op in ops]


def _warn_if_forgetful(info: Mapping[str, Any]) -> None:
    if info.get("maxmemory") and info["maxmemory_policy"].startswith("allkeys"):
        log.warning("Redis may evict events and erasures: set its policy to noeviction")
    if info.get("aof_enabled") == 0:
        log.warning("Redis loses its latest events and erasures if it dies: set appendonly yes")


def _client_options() -> dict[str, Any]:
    """No retries: they would outlast a request's deadline, and could apply a write twice."""
    return {
        "retry": Retry(NoBackoff(), 0),
        "socket_timeout": SOCKET_TIMEOUT,
        "socket_connect_timeout": SOCKET_TIMEOUT,
    }
