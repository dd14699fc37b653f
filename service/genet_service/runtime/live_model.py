"""A model version with live state laid over it. Synchronous, so export can use it as well."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from genet_core.engine import Engine
from genet_core.inputs.feedback import FIRST_EVENTS
from genet_core.query import Query
from genet_core.registry.versions import Version
from genet_core.serialisation.folder import load_model
from genet_service.runtime.index import open_searches
from genet_service.store import PostedItem, Profile, Store, backend, layout
from genet_service.store.backend import SHARED, Op, bucket_of
from genet_service.store.layout import ERASED, FIRST, HISTORY_CAP, ITEM, SESSION, USER

CHANGES_PER_READ = 200


class Served:
    """An engine that follows the store's changes, and fills queries with their person's state."""

    def __init__(self, version: Version, store: Store | None) -> None:
        folder, self.manifest = version
        self.model = load_model(folder)
        self.engine = Engine(self.model, open_searches(folder, self.model))
        self.marks = store.marks(self.manifest.absorbed) if store else {}
        self.erased: set[str] = set()
        self._position = 0
        self._observed: dict[str, set[str]] = defaultdict(set)
        if store:
            self.follow(store.changes())

    def read_changes(self) -> Op:
        return backend.changes(SHARED, self._position, CHANGES_PER_READ)

    def follow(self, changes: Iterable[Any]) -> None:
        """Apply posted items, first events and erasures. Those already applied are skipped."""
        for seq, key, fields in changes:
            if seq <= self._position:
                continue
            self._position, name = seq, key.partition(":")[2]
            if key.startswith(ITEM):
                self.engine.catalogue.put(name, *PostedItem.from_fields(fields))
            elif key.startswith(FIRST):
                self._observe(name, fields)
            elif key.startswith(ERASED):
                self.erased.add(name)
                self.engine.users.erase(name)

    def first_events_wanted(self, item_ids: Sequence[str]) -> dict[str, int]:
        """For the new items among these, how many more of their first events count."""
        new = self.engine.catalogue.new_among(item_ids)
        wanted = {id_: FIRST_EVENTS - len(self._observed.get(id_, ())) for id_ in new}
        return {item_id: count for item_id, count in wanted.items() if count > 0}

    def absorbed(self, user_id: str) -> int:
        """The last of a user's live events that is in their trained history."""
        return 0 if user_id in self.erased else self.marks.get(bucket_of(USER + user_id), 0)

    def reads(
        self, user_id: str | None, session_id: str | None = None, limit: int = HISTORY_CAP
    ) -> list[Op]:
        """The operations whose results `fill` takes."""
        ops = []
        if user_id is not None:
            history = layout.read_history(USER + user_id, self.absorbed(user_id), limit)
            ops += [history, layout.read_profile(user_id)]
        if session_id is not None:
            ops.append(layout.read_history(SESSION + session_id, 0, limit))
        if ops:
            ops.append(layout.read_memo(layout.owner_of(user_id, session_id)))
        return ops

    def fill(self, query: Query, session_id: str | None, results: Iterator[Any]) -> int:
        """Add stored state to a query; what it says itself wins. Gives the session's length."""
        if query.user_id is None and session_id is None:
            return 0
        rows = []
        if query.user_id is not None:
            rows = next(results)
            if fields := next(results):
                self._describe(query, query.user_id, Profile.from_fields(fields))
        session = [] if session_id is None else next(results)
        query.events = layout.as_events(rows + session)
        query.gru_state = layout.as_memo(next(results))
        return len(session)

    def personalise(self, store: Store, queries: Sequence[Query]) -> None:
        """Fill queries with the state of their users, in one round trip."""
        results = iter(store.execute([op for query in queries for op in self.reads(query.user_id)]))
        for query in queries:
            self.fill(query, None, results)

    def _describe(self, query: Query, user_id: str, profile: Profile) -> None:
        if profile.attributes:
            query.attributes = {**profile.attributes, **(query.attributes or {})}
        if profile.friends and query.friends is None:
            query.friends = profile.circle(self.engine.users.friends(user_id))

    def _observe(self, item_id: str, first_events: Mapping[str, list[str]]) -> None:
        for name in sorted(first_events.keys() - self._observed[item_id]):
            self.engine.catalogue.observe(item_id, first_events[name])
            self._observed[item_id].add(name)
