"""A Redis Cluster: sends each command to the primary of its slot, and keeps that map current."""

import threading
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from redis.crc import REDIS_CLUSTER_HASH_SLOTS, key_slot
from redis.exceptions import (
    AskError,
    ClusterDownError,
    MovedError,
    ReadOnlyError,
    RedisError,
    TryAgainError,
)
from redis.exceptions import ConnectionError as RedisConnectionError
from redis.exceptions import TimeoutError as RedisTimeout

from genet_service.store.redis_node import Command, Commands, Node, exchange
from genet_service.store.redis_url import Options

REDIRECTIONS = MovedError, AskError, TryAgainError  # A command that gets one did not run.
PAUSES = 0, 0.005, 0.01, 0.02, 0.04, 0.08, 0.16, 0.32, 0.32  # seconds before each further attempt


class Cluster:
    """`absent` has a key that never exists in each slot that is used. Thread-safe.

    A migrating slot has its keys on two nodes, so neither can run a script on them. Its owner
    answers ASK to a command that declares a missing key. That is never followed, but waited out.
    """

    def __init__(self, options: Options, absent: Sequence[str]) -> None:
        self._seed, self._absent = Node(options), absent
        self._nodes: dict[tuple[str, int], Node] = {}
        self._owners: list[Node | None] = []
        self._inspected: set[Node] = set()
        self._in_doubt = True
        self._locating = threading.Lock()

    def send(self, commands: Commands) -> dict[str, Any]:
        replies = self._attempt(commands)
        pauses = iter(PAUSES)
        while again := {k: c for k, c in commands.items() if isinstance(replies[k], REDIRECTIONS)}:
            if (pause := next(pauses, None)) is None:
                raise RedisError(f"slot {_slot(min(again))} is migrating")
            time.sleep(pause)
            if moved := [key for key in again if isinstance(replies[key], MovedError)]:
                self._locate(self._owner(moved[0]))
            replies |= self._attempt(again)
        return replies

    def scan(self, pattern: str) -> Iterator[bytes]:
        """Starts over if a slot has moved meanwhile, as its keys may have been passed by."""
        scanned, owners = None, self._settled_owners()
        while owners != scanned:
            for node in dict.fromkeys(owners):
                yield from node.scan(pattern)
            scanned, owners = owners, self._settled_owners()

    def close(self) -> None:
        for node in (self._seed, *self._nodes.values()):
            node.close()

    def _attempt(self, commands: Commands) -> dict[str, Any]:
        if self._in_doubt:
            self._locate()
        try:
            routed: dict[Node, dict[str, Command]] = defaultdict(dict)
            for key, command in commands.items():
                routed[self._owner(key)][key] = command
            return exchange(routed, *REDIRECTIONS)
        except ClusterDownError, ReadOnlyError, RedisConnectionError, RedisTimeout:
            self._in_doubt = True
            raise

    def _locate(self, *first: Node) -> None:
        """Take the map from the first node that has one: the URL's, or else any known before."""
        with self._locating:
            errors = []
            for node in dict.fromkeys([*first, self._seed, *self._nodes.values()]):
                try:
                    self._take_map(node)
                    break
                except RedisError as error:
                    node.disconnect()
                    errors.append(error)
            else:
                raise errors[0]
            self._in_doubt = False
            for primary in set(filter(None, self._owners)) - self._inspected:
                with suppress(RedisError):
                    primary.warn_if_forgetful()
                    self._inspected.add(primary)

    def _owner(self, key: str) -> Node:
        if owner := self._owners[_slot(key)]:
            return owner
        raise RedisConnectionError(f"no node serves slot {_slot(key)}")

    def _settled_owners(self) -> list[Node]:
        self.send({key: ("EXISTS", key) for key in self._absent})
        return [self._owner(key) for key in self._absent]

    def _take_map(self, source: Node) -> None:
        """A node that is cut off has an old map, but it also finds the cluster down."""
        if source.report("CLUSTER", "INFO")["cluster_state"] != "ok":
            raise RedisError(f"{source.name} finds the cluster down")
        nodes: dict[tuple[str, int], Node] = {}
        owners: list[Node | None] = [None] * REDIS_CLUSTER_HASH_SLOTS
        for first, last, *shard in source.call("CLUSTER", "SLOTS"):
            addresses = [(host.decode() if host else source.host, port) for host, port, *_ in shard]
            for address in addresses:
                known = nodes.get(address) or self._nodes.get(address)
                nodes[address] = known or Node(source.options_for(*address))
            owners[first : last + 1] = [nodes[addresses[0]]] * (last + 1 - first)
        for address in self._nodes.keys() - nodes.keys():
            self._nodes[address].close()
        self._nodes, self._owners = nodes, owners
        self._inspected &= set(nodes.values())


def _slot(key: str) -> int:
    return key_slot(key.encode())
