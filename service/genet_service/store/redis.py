"""The Redis back end: one script call for a whole batch, or one for each bucket in a cluster."""

import hashlib
import re
import threading
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from importlib.resources import files
from typing import Any
from urllib.parse import urlsplit

import orjson
from redis.exceptions import AuthenticationError, NoPermissionError, NoScriptError, RedisError
from redis.exceptions import TimeoutError as RedisTimeout

from genet_core.errors import GenetError
from genet_service.store.backend import Late, Op
from genet_service.store.model import SHARED, StoreUnavailable
from genet_service.store.redis_cluster import Cluster
from genet_service.store.redis_node import Node
from genet_service.store.redis_primary import Primary
from genet_service.store.redis_url import connection_options

# A demoted primary would go on answering reads, so every call ends with a write that changes
# nothing, which a replica refuses. It comes last, as a script that has written may pass maxmemory.
SCRIPT = f"""local function run() {files("genet_service.store").joinpath("redis.lua").read_text()}
end
local results, probe = run(), redis.pcall('PERSIST', KEYS[1])
return type(probe) == 'table' and probe.err:find('^READONLY') and probe or results
"""
DIGEST = hashlib.sha1(SCRIPT.encode(), usedforsecurity=False).hexdigest()
SENT_AT_ONCE = 2**15  # bytes that a socket takes without blocking, even if Redis is frozen


def public_url(url: str) -> str:
    """The URL without its credentials and options, fit for logs and files."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


class RedisBackend:
    """Connects on first use. The URL of any one node of a cluster opens the whole cluster."""

    def __init__(self, url: str, prefix: str) -> None:
        if not re.fullmatch(r"[\w.:-]{1,64}", prefix, re.ASCII):
            raise GenetError("--redis-prefix takes 1 to 64 letters, digits and the signs _ . : -")
        self._url, self._prefix, self._options = url, prefix, connection_options(url)
        self._servers: Primary | Cluster | None = None
        self._connecting = threading.Lock()
        self._held: Any = None
        self._holding = ExitStack()

    @property
    def sharded(self) -> bool:
        if self._servers is not None:
            return isinstance(self._servers, Cluster)
        with self._reaching() as servers:
            return isinstance(servers, Cluster)

    def execute(self, ops: Sequence[Op]) -> list[Any]:
        with self._reaching() as servers:
            if not ops:
                return []
            if isinstance(servers, Primary):
                (results,) = self._run(servers, {ops[0][1]: ops}).values()
                return results
            groups: dict[int, list[Op]] = defaultdict(list)
            for op in ops:
                groups[op[1]].append(op)
            by_bucket = {bucket: iter(got) for bucket, got in self._run(servers, groups).items()}
            return [next(by_bucket[op[1]]) for op in ops]

    def keys(self, start: str) -> Iterator[str]:
        pattern = re.compile(rf"{re.escape(self._prefix)}:{{\d+}}:({start}.*)", re.DOTALL)
        with self._reaching() as servers:
            for key in servers.scan(f"{self._prefix}:{{*}}:{start}*"):
                if found := pattern.fullmatch(key.decode()):
                    yield found[1]

    def scrub(self) -> None:
        """Only a rewrite clears the append-only file, and that is the operator's to start."""

    def read(self, ops: Sequence[Op], patience: float) -> list[Any] | Late:
        """Over a connection that is held for this, which spares a thread and the pool."""
        held, encoded = self._held, orjson.dumps(ops)
        if held is None or len(encoded) > SENT_AT_ONCE:
            return partial(self._read_and_hold, ops)
        try:
            held.send_command("EVALSHA", DIGEST, 1, self._absent(ops[0][1]), self._prefix, encoded)
            reply = held.read_response(timeout=patience, disconnect_on_error=False)
        except RedisTimeout:
            return partial(self._read_late, ops)
        except RedisError:
            self._let_go()
            return partial(self._read_and_hold, ops)
        return list(orjson.loads(reply))

    def close(self) -> None:
        if self._held is not None:
            self._let_go()
        if self._servers is not None:
            self._servers.close()

    @contextmanager
    def _reaching(self) -> Iterator[Primary | Cluster]:
        try:
            yield self._servers or self._connect()
        except RedisError as error:
            where = f"Redis at {public_url(self._url)}"
            raise StoreUnavailable(f"{where}: {self._explained(error)}") from error

    def _explained(self, error: RedisError) -> str:
        if isinstance(error, AuthenticationError):
            return f"the user name or password in --redis is wrong or missing ({error})"
        if isinstance(error, NoPermissionError):
            return f"its user lacks a right to a command or to the keys {self._prefix}:* ({error})"
        return str(error)

    def _connect(self) -> Primary | Cluster:
        with self._connecting:
            if self._servers is None:
                with closing(Node(self._options)) as node:
                    clustered = node.hello()[b"mode"] == b"cluster"
                absent = [self._absent(bucket) for bucket in range(SHARED + 1)]
                self._servers = (
                    Cluster(self._options, absent) if clustered else Primary(self._options)
                )
            return self._servers

    def _absent(self, bucket: int) -> str:
        """The one key that a call declares. It leads to the bucket's slot, and never exists."""
        return f"{self._prefix}:{{{bucket}}}:absent"

    def _run(
        self, servers: Primary | Cluster, groups: Mapping[int, Sequence[Op]]
    ) -> dict[int, list[Any]]:
        """One call of the script for each group."""
        keys = {bucket: self._absent(bucket) for bucket in groups}
        calls = {key: (1, key, self._prefix, orjson.dumps(groups[b])) for b, key in keys.items()}
        replies = servers.send({key: ("EVALSHA", DIGEST, *call) for key, call in calls.items()})
        if uncached := [key for key in calls if isinstance(replies[key], NoScriptError)]:
            replies |= servers.send({key: ("EVAL", SCRIPT, *calls[key]) for key in uncached})
        return {bucket: orjson.loads(replies[key]) for bucket, key in keys.items()}

    def _read_late(self, ops: Sequence[Op]) -> list[Any]:
        try:
            return list(orjson.loads(self._held.read_response()))
        except RedisError:
            self._let_go()
            return self._read_and_hold(ops)

    def _read_and_hold(self, ops: Sequence[Op]) -> list[Any]:
        results = self.execute(ops)
        if self._held is None and isinstance(self._servers, Primary):
            with suppress(RedisError):
                self._held = self._holding.enter_context(self._servers.node.connection())
        return results

    def _let_go(self) -> None:
        held, self._held = self._held, None
        held.disconnect()
        self._holding.close()
